import {
  type ActionDetails,
  didYouMean,
  isClosedState,
  isWritten,
  type ProgressView,
  quoted,
  Refusal,
  type ReviewDecision,
  RUN_ID,
  type RunView,
  StartRequestShape,
} from '#contracts';
import type { Operations, Skill, Standing, StartOptions } from '#control';
import { noSuchRun } from '#engine';
import type { Caller } from '../access/caller.js';
import { callerOf } from '../access/request-parts.js';
import { denialOfLimits, denialOfRole, needsOwnRun } from '../access/requirements.js';
import { ruleOf } from '../access/route-rules.js';
import { Call } from '../http/call.js';
import { checked } from '../http/checks.js';
import { refusalToShow } from '../http/problems.js';
import type { Exchange } from './protocol-routes.js';

export const DECIDING = 'POST /v1/reviews/:id/decision';

/** What is done, for a route's rule and for the record of actions. */
interface Deed {
  run?: string;
  /** By default, the run. */
  target?: string;
  reason?: string | undefined;
  details?: ActionDetails;
}

/** A parent is `input-required` for a moment after its child's review is decided, with nothing left to ask. */
export const isAtRest = ({ run, reviews }: Standing): boolean =>
  isClosedState(run.state) || run.frozen === true || reviews.length > 0;

/** Acts for the caller of an A2A or MCP request, under the rule of the API's route for each thing that it does. */
export class Deputy {
  readonly call: Call;
  readonly caller: Caller;
  readonly namespace: Operations;

  constructor(
    readonly exchange: Exchange,
    private readonly protocol: 'a2a' | 'mcp',
  ) {
    this.call = new Call(exchange.request, exchange.reply, {});
    this.caller = callerOf(exchange.request);
    this.namespace = this.call.namespace;
  }

  /** Whether the caller may call this route, at least about a run of its own. */
  may(route: string): boolean {
    return needsOwnRun(this.caller.identity, ruleOf(route)) || !this.denialOf(route);
  }

  /** Throws unless the caller may call this route, about this run. */
  async permit(route: string, run?: string): Promise<void> {
    const { identity } = this.caller;
    const rule = ruleOf(route);
    if (run !== undefined && !RUN_ID.test(run)) throw noSuchRun(quoted(run));
    if (run !== undefined && rule.own && needsOwnRun(identity, rule))
      return this.caller.checkOwns(run, rule.own);
    const denial = this.denialOf(route);
    if (denial) throw denial;
  }

  /** Does the work if the route is permitted, and records it if the route would be. */
  async as<Result>(route: string, deed: Deed, work: () => Promise<Result>): Promise<Result> {
    const { run, target = run, reason } = deed;
    await this.permit(route, run);
    const rule = ruleOf(route);
    if (!rule.action || needsOwnRun(this.caller.identity, rule)) return work();
    const details = { ...deed.details, via: this.protocol };
    return this.caller.recorded(
      { action: rule.action, target, reason: isWritten(reason) ? reason : undefined, details },
      work,
    );
  }

  skills(): Promise<Skill[]> {
    return this.namespace.skills.offeredTo(this.caller.identity, this.caller.principal);
  }

  async skill(id: string): Promise<Skill> {
    const skill = await this.namespace.skills.find(id);
    if (skill) return skill;
    const hint = didYouMean(
      id,
      (await this.skills()).map((one) => one.id),
    );
    throw new Refusal('unknown-workflow', `There is no workflow or agent ${quoted(id)}.${hint}`);
  }

  /** `fields` are those of `POST /v1/runs`, still unchecked. */
  async start(
    fields: object,
    options: Pick<StartOptions, 'idempotencyKey' | 'trace' | 'contextId'>,
  ): Promise<RunView> {
    const request = checked(StartRequestShape, fields, 'The request');
    const principal = this.caller.principalFor(request);
    return (await this.namespace.runs.start(request, { ...options, actor: principal.name, principal })).run;
  }

  async read(run: string): Promise<Standing> {
    await this.permit('GET /v1/runs/:id', run);
    return this.namespace.standings.get(run);
  }

  /** The standing once it is at rest, or as it is when the signal aborts. */
  async awaitRest(
    run: string,
    signal: AbortSignal,
    onProgress?: (progress: ProgressView) => Promise<void>,
  ): Promise<Standing> {
    const { standings } = this.namespace;
    await this.permit('GET /v1/runs/:id', run);
    for await (const { standing, progress } of standings.follow(run, signal, {
      hasProgress: Boolean(onProgress),
    })) {
      if (progress) await onProgress?.(progress);
      else if (isAtRest(standing)) return standing;
    }
    return standings.get(run);
  }

  cancel(run: string, reason: string | undefined): Promise<RunView> {
    const work = (): Promise<RunView> => this.namespace.runs.cancel(run, reason, this.call.actor);
    return this.as('POST /v1/runs/:id/cancel', { run, reason }, work);
  }

  decide(review: string, decision: ReviewDecision): Promise<RunView> {
    const { principal } = this.caller;
    const deed = { target: review, reason: decision.reason, details: { verdict: decision.verdict } };
    return this.as(DECIDING, deed, () =>
      this.namespace.reviews.decide(review, decision, principal.name, principal),
    );
  }

  /** What the caller is told of an error. A denial is recorded, and a fault of Muster's own is logged. */
  refusalOf(error: unknown): Refusal {
    this.caller.noteDenial(error);
    return refusalToShow(error, this.exchange.request, this.exchange.logger);
  }

  /** Both labels must come from a fixed set. */
  count(method: string, outcome: string): void {
    this.exchange.requests.inc({ protocol: this.protocol, method, outcome });
  }

  private denialOf(route: string): Refusal | undefined {
    const { identity } = this.caller;
    const rule = ruleOf(route);
    return denialOfRole(identity, rule, route) ?? denialOfLimits(identity, rule, route);
  }
}
