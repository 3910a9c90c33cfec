import { type Clock, systemClock, systemRandom } from '#clock';
import type * as api from '#contracts';
import type { Page, PageQuery } from '#contracts';
import { BlobRoutes } from './blobs.js';
import { MailRoutes, ThreadRoutes, TopicRoutes } from './boards.js';
import { DeviationRoutes } from './deviations.js';
import { EvidenceRoutes, FreezeRoutes, TakeoverRoutes } from './freezes.js';
import { LeakRoutes } from './leaks.js';
import { bodyOf } from './muster-error.js';
import { ParkedRoutes } from './parked.js';
import { route } from './paths.js';
import { PersonalDataRoutes } from './personal-data.js';
import { PlaybookRoutes, ValidationRoutes } from './playbooks.js';
import { ReadingRoutes } from './readings.js';
import { Retries } from './retries.js';
import { RewindRoutes } from './rewinds.js';
import { RoutingRoutes } from './routing.js';
import { RunRoutes } from './runs.js';
import { SearchRoutes } from './search.js';
import { TokenRoutes } from './tokens.js';
import { Transport } from './transport.js';
import { WorldRoutes } from './worlds.js';

export interface MusterClientOptions {
  /** The coordinator's, such as `http://127.0.0.1:7070`. */
  url: string;
  token: string;
  /** @default 'default' */
  namespace?: string;
  /** One line that says why, for the record of each operator action that has no reason of its own. */
  reason?: string;
  /**
   * How long the server may stay silent, besides any `wait`.
   * @default 30_000
   */
  timeoutMs?: number;
  /**
   * Further calls wait their turn. Each stream holds one, and so does each `wait`, or each batch of them.
   * @default 1024
   */
  maxConnections?: number;
  /**
   * How often a call is tried again in an outage, if it can't then act twice. Unless this is 0, `start` and `signal`
   * make an idempotency key when they are given none.
   * @default 4
   */
  maxRetries?: number;
}

/** YAML or JSON. Mistakes are reported under the name `file`. */
export interface DefinitionFile {
  file: string;
  text: string;
}

export type RemovableKind = 'schedule' | 'webhook' | 'boundary' | 'subscription' | 'route';

/**
 * The HTTP API, one method to a route. Each throws a `MusterError` if the call is refused or gets no answer.
 * Calls of `start` and `run` that are made in one turn of the event loop share a request.
 *
 * @example
 * const muster = new MusterClient({ url, token });
 * const run = await muster.start({ agent: 'summarise', input: { text } }, { wait: '30s' });
 */
export class MusterClient extends RunRoutes {
  readonly blobs: BlobRoutes;
  readonly mail: MailRoutes;
  readonly deviations: DeviationRoutes;
  readonly routes: RoutingRoutes;
  readonly playbooks: PlaybookRoutes;
  readonly validations: ValidationRoutes;
  readonly leaks: LeakRoutes;
  readonly worlds: WorldRoutes;
  readonly readings: ReadingRoutes;
  readonly rewinds: RewindRoutes;
  readonly search: SearchRoutes;
  readonly topics: TopicRoutes;
  readonly threads: ThreadRoutes;
  readonly freezes: FreezeRoutes;
  readonly takeovers: TakeoverRoutes;
  readonly evidence: EvidenceRoutes;
  readonly parked: ParkedRoutes;
  readonly tokens: TokenRoutes;
  readonly personalData: PersonalDataRoutes;

  /** @param clock Internal: for Muster's own tests, and free to change. */
  constructor(options: MusterClientOptions, clock: Clock = systemClock) {
    const { url, token, namespace, reason, timeoutMs = 30_000, maxConnections = 1024 } = options;
    const headers = {
      Authorization: `Bearer ${token}`,
      'Muster-Namespace': namespace,
      'Muster-Reason': reason,
    };
    const retries = new Retries(options.maxRetries ?? 4, clock, systemRandom);
    const transport = new Transport({ url, headers, timeoutMs, maxConnections, retries });
    super(transport, clock, systemRandom);
    this.search = new SearchRoutes(transport);
    this.readings = new ReadingRoutes(transport);
    this.rewinds = new RewindRoutes(transport);
    this.deviations = new DeviationRoutes(transport);
    this.routes = new RoutingRoutes(transport);
    this.playbooks = new PlaybookRoutes(transport);
    this.validations = new ValidationRoutes(transport);
    this.leaks = new LeakRoutes(transport);
    this.worlds = new WorldRoutes(transport);
    this.blobs = new BlobRoutes(transport);
    this.mail = new MailRoutes(transport);
    this.personalData = new PersonalDataRoutes(transport);
    this.topics = new TopicRoutes(transport);
    this.threads = new ThreadRoutes(transport);
    this.freezes = new FreezeRoutes(transport);
    this.takeovers = new TakeoverRoutes(transport);
    this.evidence = new EvidenceRoutes(transport);
    this.parked = new ParkedRoutes(transport);
    this.tokens = new TokenRoutes(transport);
  }

  /** Applies YAML or JSON: all of it or none. Safe to repeat. */
  async apply(definitions: string | DefinitionFile[]): Promise<api.ApplyResult> {
    const files =
      typeof definitions === 'string' ? [{ file: 'definitions', text: definitions }] : definitions;
    const headers = { 'Content-Type': 'application/vnd.muster.files+json' };
    const { items, warnings } = await this.postRepeatable<api.ApplyResult>('/v1/definitions', files, headers);
    return { items, warnings };
  }

  /** Every version, with its schemas and those who rely on it. */
  async contracts(query?: PageQuery): Promise<Page<api.ContractView>> {
    return this.get('/v1/contracts', query);
  }

  async definitions(query?: PageQuery): Promise<Page<api.DefinitionSummary>> {
    return this.get('/v1/definitions', query);
  }

  async remove(kind: RemovableKind, name: string): Promise<void> {
    await this.delete(route`/v1/definitions/${kind}/${name}`);
  }

  /** The open reviews. Those of a `run` include its child runs'. */
  async reviews(query?: PageQuery & { run?: string; assignee?: string }): Promise<Page<api.ReviewView>> {
    return this.get('/v1/reviews', query);
  }

  async review(id: string): Promise<api.ReviewView> {
    return this.get(route`/v1/reviews/${id}`);
  }

  async decide(id: string, decision: api.ReviewDecision): Promise<api.RunView> {
    return this.post(route`/v1/reviews/${id}/decision`, decision);
  }

  async agents(query?: PageQuery): Promise<Page<api.AgentView>> {
    return this.get('/v1/agents', query);
  }

  async agent(name: string): Promise<api.AgentView> {
    return this.get(route`/v1/agents/${name}`);
  }

  async resetBreaker(name: string): Promise<api.AgentView> {
    return this.post(route`/v1/agents/${name}/reset-breaker`);
  }

  async boundaries(query?: PageQuery): Promise<Page<api.BoundaryView>> {
    return this.get('/v1/boundaries', query);
  }

  async incidents(query?: PageQuery & { state?: 'open' | 'closed' }): Promise<Page<api.IncidentView>> {
    return this.get('/v1/incidents', query);
  }

  async schedules(query?: PageQuery): Promise<Page<api.ScheduleView>> {
    return this.get('/v1/schedules', query);
  }

  /** Whom the token stands for, and what it may do. */
  async whoami(): Promise<api.Identity> {
    return this.get('/v1/whoami');
  }

  /** Operators' actions and denials, newest first: the namespace's, or with `fleet`, those of no one namespace. */
  async actions({ fleet, ...query }: PageQuery & api.ActionFilter & { fleet?: boolean } = {}): Promise<
    Page<api.ActionView>
  > {
    return this.get(fleet ? '/v1/fleet/actions' : '/v1/actions', query);
  }

  /** The runs that closed in the last hour, and what they spent. */
  async activity(): Promise<api.Activity> {
    return this.get('/v1/activity');
  }

  /** The workflows and agents that this caller may start, each with its input schema. */
  async skills(query: PageQuery = {}): Promise<Page<api.Skill>> {
    return this.get('/v1/skills', query);
  }

  async status(): Promise<api.FleetStatus> {
    return this.get('/v1/status');
  }

  /** Checks the deployment against what the promises need. It answers during an outage too. */
  async doctor(): Promise<Page<api.DoctorFinding>> {
    return this.get('/v1/doctor');
  }

  /** `/readyz`, which gateways and watchdogs have too. A service that isn't ready is an answer, not an error. */
  async readiness(): Promise<api.Readiness> {
    const answer = await this.transport.send({ method: 'GET', path: '/readyz' });
    return bodyOf(this.transport.url, answer) as api.Readiness;
  }
}
