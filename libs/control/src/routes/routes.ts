import {
  type AuditedTrial,
  type PromotionRequest,
  type RouteAudit,
  type RouteView,
  TRIAL_METRICS,
  type TrialView,
} from '#contracts';
import {
  latestTrialOf,
  noTrial,
  routeView,
  type Sample,
  trialLog,
  trialNumbered,
  type Trials,
  trialView,
} from '#engine';
import { auditTrials } from '#insight';
import type { Space } from '../commit/space.js';
import { changePolicy } from '../operations/change-policy.js';

const DROPPED = { promotable: false, verdict: 'Its trial belongs to an earlier family.' };

/** A namespace's routes, and the trials on them. */
export class Routes {
  constructor(private readonly space: Space) {}

  async list(): Promise<RouteView[]> {
    const { catalog, trials } = await this.space.policy();
    return [...catalog.Route.values()].map((route) => routeView(route, trials));
  }

  /** It takes no filter, since whoever chooses the family chooses the result. */
  async audit(): Promise<RouteAudit> {
    const { family, begun } = await this.trials();
    const judged = await auditTrials(family);
    const items = await Promise.all(
      judged.map(async (one) => ({ ...one, tasks: await this.tasksIn(one.trial) })),
    );
    return { items, family: { tests: family.length * TRIAL_METRICS.length, begun } };
  }

  /** Promotes the candidate of the route's latest trial. Safe to repeat. */
  async promote(route: string, { override, reason }: PromotionRequest, actor?: string): Promise<TrialView> {
    const trials = await this.trials();
    const latest = latestTrialOf(trials, route);
    if (!latest) throw noTrial(trials, route);
    const { trial } = latest;
    const { promotable, verdict } =
      (await auditTrials(trials.family)).find((one) => one.trial === trial) ?? DROPPED;
    const audit = { version: trials.version, promotable, verdict };
    await changePolicy(this.space, { type: 'promote', trial, audit, override, reason }, actor);
    return trialView(trialNumbered(await this.trials(), trial) ?? latest);
  }

  async beginFamily(reason: string | undefined, actor?: string): Promise<RouteAudit> {
    await changePolicy(this.space, { type: 'begin-family', reason }, actor);
    return this.audit();
  }

  private async trials(): Promise<Trials> {
    return (await this.space.policy()).trials;
  }

  /** Only how many: successes so far would tempt a reader to stop a trial that looks bad, and to begin it anew. */
  private tasksIn(trial: number): Promise<AuditedTrial['tasks']> {
    return this.space.loop.execute(trialLog(trial), undefined, ({ log }) => {
      const { arms, voided } = log.state as Sample;
      return { baseline: arms.baseline.trials, candidate: arms.candidate.trials, voided };
    });
  }
}
