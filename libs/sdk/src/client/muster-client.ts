import { type Clock, type Random, systemClock, systemRandom } from '#clock';
import type * as api from '#contracts';
import { isClosedState, type Json, type Page, type PageQuery } from '#contracts';
import type { Agent } from '../define-agent.js';
import { TokenRoutes } from './access.js';
import { BlobRoutes } from './blobs.js';
import { MailRoutes, ThreadRoutes, TopicRoutes } from './boards.js';
import { EvidenceRoutes, FreezeRoutes, TakeoverRoutes } from './freezes.js';
import { LeakRoutes } from './leaks.js';
import { bodyOf } from './muster-error.js';
import { OUTPUT_WAIT, outputOf } from './outputs.js';
import { route, runRoute, withQuery } from './paths.js';
import { ParkedRoutes } from './parked.js';
import { PersonalDataRoutes } from './personal-data.js';
import { Retries } from './retries.js';
import { PlaybookRoutes, ValidationRoutes } from './playbooks.js';
import { RoutingRoutes } from './routing.js';
import { ReadingRoutes } from './readings.js';
import { RewindRoutes } from './rewinds.js';
import { RunBatcher } from './run-batcher.js';
import { SearchRoutes } from './search.js';
import { type Feed, follow, type FollowOptions } from './server-events.js';
import { type Call, checkHeader, Transport } from './transport.js';
import { DeviationRoutes } from './deviations.js';
import { KeyMaker } from './key-maker.js';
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
  clock?: Clock;
  random?: Random;
}

export interface WaitOptions {
  /** Holds the answer until the run is closed or needs a person, for at most this long: `30s`, up to `5m`. */
  wait?: string;
  /** Gives up on the answer. The run goes on. A call with a signal shares its request with no other. */
  signal?: AbortSignal;
}

export interface StartOptions extends WaitOptions {
  /** A repeat with this key gives the first run, and starts no other. At most 255 characters. */
  idempotencyKey?: string;
  traceparent?: string;
}

export type CallOptions = Omit<StartOptions, 'wait'>;

/** YAML or JSON. Mistakes are reported under the name `file`. */
export interface DefinitionFile {
  file: string;
  text: string;
}

export interface DefinitionSummary {
  kind: string;
  name: string;
  description?: string;
}

export type RemovableKind = 'schedule' | 'webhook' | 'boundary' | 'subscription' | 'route';

export interface Readiness {
  ok: boolean;
  checks: Record<string, api.Health>;
}

/**
 * The HTTP API, one method to a route. Each throws a `MusterError` if the call is refused or gets no answer.
 * Calls of `start` and `run` that are made in one turn of the event loop share a request.
 *
 * @example
 * const muster = new MusterClient({ url, token });
 * const run = await muster.start({ agent: 'summarise', input: { text } }, { wait: '30s' });
 */
export class MusterClient {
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
  private readonly transport: Transport;
  private readonly keys: KeyMaker;
  private readonly batcher: RunBatcher;
  private readonly clock: Clock;
  private readonly random: Random;

  constructor(options: MusterClientOptions) {
    const { url, token, namespace, reason, timeoutMs = 30_000, maxConnections = 1024 } = options;
    const headers = {
      Authorization: `Bearer ${token}`,
      'Muster-Namespace': namespace,
      'Muster-Reason': reason,
    };
    this.clock = options.clock ?? systemClock;
    this.random = options.random ?? systemRandom;
    const retries = new Retries(options.maxRetries ?? 4, this.clock, this.random);
    this.transport = new Transport({ url, headers, timeoutMs, maxConnections, retries });
    this.search = new SearchRoutes(this.transport);
    this.readings = new ReadingRoutes(this.transport);
    this.rewinds = new RewindRoutes(this.transport);
    this.deviations = new DeviationRoutes(this.transport);
    this.routes = new RoutingRoutes(this.transport);
    this.playbooks = new PlaybookRoutes(this.transport);
    this.validations = new ValidationRoutes(this.transport);
    this.leaks = new LeakRoutes(this.transport);
    this.worlds = new WorldRoutes(this.transport);
    this.blobs = new BlobRoutes(this.transport);
    this.mail = new MailRoutes(this.transport);
    this.personalData = new PersonalDataRoutes(this.transport);
    this.topics = new TopicRoutes(this.transport);
    this.threads = new ThreadRoutes(this.transport);
    this.freezes = new FreezeRoutes(this.transport);
    this.takeovers = new TakeoverRoutes(this.transport);
    this.evidence = new EvidenceRoutes(this.transport);
    this.parked = new ParkedRoutes(this.transport);
    this.tokens = new TokenRoutes(this.transport);
    this.keys = new KeyMaker(this.clock, this.random);
    this.batcher = new RunBatcher(this.transport, this.clock);
  }

  /** Applies YAML or JSON: all of it or none. Safe to repeat. */
  async apply(definitions: string | DefinitionFile[]): Promise<api.ApplyResult> {
    const files =
      typeof definitions === 'string' ? [{ file: 'definitions', text: definitions }] : definitions;
    const headers = { 'Content-Type': 'application/vnd.muster.files+json' };
    const more = { headers, isRepeatable: true };
    const { items, warnings } = await this.post<api.ApplyResult>('/v1/definitions', files, more);
    return { items, warnings };
  }

  /** Every version, with its schemas and those who rely on it. */
  async contracts(query?: PageQuery): Promise<Page<api.ContractView>> {
    return this.get('/v1/contracts', query);
  }

  async definitions(query?: PageQuery): Promise<Page<DefinitionSummary>> {
    return this.get('/v1/definitions', query);
  }

  async remove(kind: RemovableKind, name: string): Promise<void> {
    await this.transport.json({ method: 'DELETE', path: route`/v1/definitions/${kind}/${name}` });
  }

  /** Resolves once the run is on disk, or with `wait`, as `run` does. */
  async start(request: api.StartRequest, options: StartOptions = {}): Promise<api.RunView> {
    const { wait, signal, idempotencyKey = this.newKey(), traceparent } = options;
    const headers = { 'Idempotency-Key': idempotencyKey, traceparent };
    for (const [name, value] of Object.entries(headers)) checkHeader(name, value);
    const body = JSON.stringify(request);
    const extras = JSON.stringify({ idempotencyKey, traceparent }).slice(1, -1);
    const line = `{${extras}${extras && ','}"start":${body}}`;
    const isRepeatable = idempotencyKey !== undefined;
    return this.batcher.send(
      { method: 'POST', path: '/v1/runs', headers, body, isRepeatable, signal },
      line,
      wait,
    );
  }

  /** With `wait`, the run may still be open: the time was up, or it needs a person. */
  async run(id: string, { wait, signal }: WaitOptions = {}): Promise<api.RunView> {
    const call = { method: 'GET', path: runRoute(id), isRepeatable: true, signal } as const;
    return this.batcher.send(call, JSON.stringify({ run: id }), wait);
  }

  /** Starts a run and gives its output, as `output` does. An agent that `defineAgent` made brings its types. */
  call<Input, Output>(
    agent: Agent<Input, Output>,
    input: NoInfer<Input>,
    options?: CallOptions,
  ): Promise<Awaited<Output>>;
  call<Output = Json>(request: api.StartRequest, options?: CallOptions): Promise<Output>;
  async call(target: Agent | api.StartRequest, second?: unknown, third?: CallOptions): Promise<unknown> {
    if ('run' in target) return this.call({ agent: target.name, input: second as Json }, third);
    const options = second as CallOptions | undefined;
    return this.outputOf(await this.start(target, { ...options, wait: OUTPUT_WAIT }), options?.signal);
  }

  /** Waits for as long as the run is open, reviews included. Throws a `RunError` unless it completes. */
  async output<Output = Json>(id: string, { signal }: Pick<WaitOptions, 'signal'> = {}): Promise<Output> {
    return this.outputOf(await this.run(id, { wait: OUTPUT_WAIT, signal }), signal) as Promise<Output>;
  }

  /** Newest first. */
  async runs(query?: api.RunFilter & PageQuery): Promise<Page<api.RunSummary>> {
    return this.get('/v1/runs', query);
  }

  /** The open runs, oldest first, with what each waits for. */
  async staleRuns(query?: api.RunFilter & PageQuery): Promise<Page<api.StaleRun>> {
    return this.get('/v1/runs/stale', query);
  }

  /** Checks the trace against its hash chain, and against a head that it is known to have had. */
  async verify(id: string, query?: { head?: string }): Promise<api.TraceVerdict> {
    return this.get(`${runRoute(id)}/verify`, query);
  }

  async tasks(id: string, query?: PageQuery): Promise<Page<api.TaskView>> {
    return this.get(`${runRoute(id)}/tasks`, query);
  }

  async events(id: string, query?: PageQuery & api.TraceReading): Promise<Page<api.TracedEvent>> {
    return this.get(`${runRoute(id)}/events`, query);
  }

  /** The trace as it grows, until the run closes. It resumes after a dropped connection, and misses nothing. */
  followEvents(
    id: string,
    { heldOut, ...options }: FollowOptions & api.TraceReading = {},
  ): AsyncGenerator<api.TracedEvent, void> {
    const isClosing = ({ type }: api.TracedEvent): boolean => type === 'run-closed';
    return follow({ ...this.feed(id, withQuery('events', { heldOut })), isClosing }, options);
  }

  /** What agents report, until the run closes. It resumes as far as the run still keeps the reports. */
  followProgress(id: string, options: FollowOptions = {}): AsyncGenerator<api.ProgressView, void> {
    return follow<api.ProgressView>(this.feed(id, 'stream'), options);
  }

  /** Lets a web page follow this run's progress, and no other's. `ttl` is 15 minutes by default, and an hour at most. */
  async streamToken(id: string, options: { ttl?: string } = {}): Promise<api.StreamToken> {
    return this.post(`${runRoute(id)}/stream-token`, options);
  }

  /** A run that is closed already stays as it is. */
  async cancel(id: string, reason?: string): Promise<api.RunView> {
    return this.post(`${runRoute(id)}/cancel`, { reason }, { isRepeatable: true });
  }

  /** Stops the tasks under `step`, or all of the run's, to go on with new instructions. */
  async interrupt(id: string, request: api.InterruptRequest): Promise<api.RunView> {
    return this.post(`${runRoute(id)}/interrupt`, request);
  }

  /** Cancels up to 1,000 open runs that match. With no filter, every open run matches. */
  async cancelMatching(request: api.BulkCancelRequest): Promise<Page<api.RunSummary>> {
    return this.post('/v1/runs/cancel', request);
  }

  /** It is kept if it comes before the wait. */
  async signal(
    id: string,
    name: string,
    body: Json = null,
    { idempotencyKey = this.newKey() }: Pick<StartOptions, 'idempotencyKey'> = {},
  ): Promise<api.RunView> {
    const headers = { 'Idempotency-Key': idempotencyKey };
    return this.post(runRoute(id) + route`/signals/${name}`, body, {
      headers,
      isRepeatable: idempotencyKey !== undefined,
    });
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
  async skills(query: api.PageQuery = {}): Promise<api.Page<api.Skill>> {
    return this.get('/v1/skills', query);
  }

  async status(): Promise<api.FleetStatus> {
    return this.get('/v1/status');
  }

  /** Checks the deployment against what the promises need. It answers during an outage too. */
  async doctor(): Promise<api.Page<api.Finding>> {
    return this.get('/v1/doctor');
  }

  /** `/readyz`, which gateways and watchdogs have too. A service that isn't ready is an answer, not an error. */
  async readiness(): Promise<Readiness> {
    const answer = await this.transport.send({ method: 'GET', path: '/readyz' });
    return bodyOf(this.transport.url, answer) as Readiness;
  }

  /** Cuts its connections. End its streams first, or they resume. A process can exit without it. */
  close(): void {
    this.batcher.flush();
    this.transport.close();
  }

  private get<Body>(path: string, query: object = {}): Promise<Body> {
    return this.transport.json({ method: 'GET', path: withQuery(path, query) });
  }

  private post<Body>(path: string, body?: unknown, more?: Partial<Call>): Promise<Body> {
    return this.transport.json({ method: 'POST', path, body: JSON.stringify(body), ...more });
  }

  private newKey(): string | undefined {
    return this.transport.retries.max > 0 ? this.keys.next() : undefined;
  }

  private outputOf(run: api.RunView, signal: AbortSignal | undefined): Promise<unknown> {
    return outputOf(run, (id) => this.run(id, { wait: OUTPUT_WAIT, signal }), this.clock, signal);
  }

  private feed(id: string, name: string): Feed<unknown> {
    const { transport, clock, random } = this;
    const isRunClosed = async (): Promise<boolean> => isClosedState((await this.run(id)).state);
    return { transport, clock, random, path: `${runRoute(id)}/${name}`, isRunClosed };
  }
}
