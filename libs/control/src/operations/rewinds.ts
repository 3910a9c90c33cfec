import {
  canonicalJson,
  isWritten,
  type Page,
  Payload,
  type Principal,
  type RecalledRun,
  type RecallRequest,
  Refusal,
  type RewindPreview,
  type RewindRequest,
  type RunSummary,
  type RunView,
  sha256,
} from '#contracts';
import {
  derivedRunId,
  type Fault,
  faultAt,
  findStep,
  type Grounds,
  noSuchRun,
  planRewind,
  refusalOfMask,
  relianceOn,
  type RewindPlan,
  runView,
  startOfRewind,
  sumOfUsage,
} from '#engine';
import type { Space } from '../commit/space.js';
import { isUnavailable } from '../routines.js';
import { RunSearch } from '../search/run-search.js';
import { checkRunId, type Runs } from './runs.js';
import type { Traces } from './traces.js';

/** A recall reads each run, so one call looks at this many at most. */
const RECALL_PAGE = 200;

export interface RewindOptions {
  principal: Principal;
  idempotencyKey?: string | undefined;
}

interface Change {
  steps: string[];
  output?: Payload | undefined;
  recalled?: { name: string; version: string };
  reason: string | undefined;
  consent: boolean | undefined;
}

type Plan = Omit<RewindPlan, 'within'>;

/** Starts new runs from old ones. Every method throws a refusal for what can't be done. */
export class Rewinds {
  constructor(
    private readonly space: Space,
    private readonly parts: { runs: Runs; traces: Traces; newId: () => string },
  ) {}

  async preview(id: string, request: RewindRequest): Promise<RewindPreview> {
    const { seeds, again, criticalSteps } = await this.plan(id, await this.changeIn(id, request));
    if (await this.isRewound(id)) throw this.alreadyRewound(id);
    const kept = seeds.filter(({ state, from }) => state !== undefined && from !== undefined);
    return {
      run: id,
      again,
      kept: kept.map(({ path }) => path),
      criticalSteps,
      costBefore: sumOfUsage(again.map(({ usage }) => usage)),
      saving: sumOfUsage(kept.map(({ saving }) => saving)),
      cancels: await this.parts.runs.read(id, ({ closed }) => !closed),
    };
  }

  async rewind(id: string, request: RewindRequest, options: RewindOptions): Promise<RunView> {
    const { principal, idempotencyKey: key = this.parts.newId() } = options;
    const requestHash = sha256(canonicalJson({ ...request, key, by: principal.name }));
    return this.start(id, await this.changeIn(id, request), principal, requestHash);
  }

  /** Newest first. A page can be empty and still have a `next`. */
  async recall(request: RecallRequest, principal: Principal): Promise<Page<RecalledRun>> {
    const { source, version, rewind, reason, consent, after } = request;
    if (rewind) requireReason(reason);
    const recalled = { name: source, version };
    const page = await new RunSearch(this.space).page({ after, limit: RECALL_PAGE });
    const recallOne = async (summary: RunSummary): Promise<RecalledRun[]> => {
      const { id, parent } = summary;
      const steps = parent === undefined ? await this.stepsRelyingOn(id, request) : [];
      if (steps.length === 0) return [];
      if (await this.isRewound(id)) return [{ ...summary, steps, rewoundAs: this.successorOf(id) }];
      if (!rewind) return [{ ...summary, steps }];
      return this.start(
        id,
        { steps, reason, consent, recalled },
        principal,
        sha256(canonicalJson(recalled)),
      ).then(
        (run) => [{ ...summary, steps, rewoundAs: run.id }],
        (error: unknown) => [{ ...summary, steps, refusal: refusalIn(error).failure }],
      );
    };
    return { items: (await Promise.all(page.items.map(recallOne))).flat(), next: page.next };
  }

  async rewoundAs(id: string): Promise<string | undefined> {
    return (await this.isRewound(id)) ? this.successorOf(id) : undefined;
  }

  /** A run can have only this one, so however rewinds cross, no two runs carry on its work. */
  private successorOf(id: string): string {
    return derivedRunId(this.space.name, 'rewind', id);
  }

  private isRewound(id: string): Promise<boolean> {
    return this.space.loop.execute(
      this.successorOf(id),
      undefined,
      ({ log }) => log.run !== undefined || log.isArchived,
    );
  }

  private alreadyRewound(id: string): Refusal {
    const message = `The run ${id} has been rewound as ${this.successorOf(id)}. Rewind that one.`;
    return new Refusal('already-rewound', message);
  }

  private async stepsRelyingOn(id: string, request: RecallRequest): Promise<string[]> {
    const { steps = [], children = [] } =
      (await this.space.runLogs.execute(
        id,
        undefined,
        ({ log: { run } }) => run && relianceOn(run, request.source, request.version),
      )) ?? {};
    const inner = await Promise.all(
      children.map(async ({ run, path }) =>
        (await this.stepsRelyingOn(run, request)).map((step) => `${path}/${step}`),
      ),
    );
    return [...steps, ...inner.flat()];
  }

  private async start(
    id: string,
    change: Change,
    principal: Principal,
    requestHash: string,
  ): Promise<RunView> {
    const { runs } = this.parts;
    const reason = requireReason(change.reason);
    const newId = this.successorOf(id);
    let plan = await this.plan(id, change, principal.name);
    // If it is, this is a repeat or is refused, and either way starts nothing.
    if (!(await this.isRewound(id))) requireConsent(plan, change);
    const { start, isOpen } = await runs.read(id, (run) => ({
      start: startOfRewind(run, principal),
      isOpen: !run.closed,
    }));
    const fault = await this.faultIn(id, change);
    if (isOpen) {
      // Two runs must not carry on the same work. It may have got further meanwhile.
      await runs.cancel(id, `It is rewound as ${newId}.`, principal.name);
      plan = await this.plan(id, change, principal.name);
      requireConsent(plan, change);
    }
    const rewindOf = { run: id, step: change.steps[0] ?? '', reason };
    return runs
      .execute(newId, { ...start, seeds: plan.seeds, rewindOf, fault, requestHash }, principal.name, runView)
      .catch((error: unknown) => {
        throw refusalIn(error).code === 'idempotency-conflict' ? this.alreadyRewound(id) : error;
      });
  }

  /** A rewind that only does a step again says nothing of what was wrong with it. */
  private async faultIn(
    id: string,
    { steps: [step = ''], output, recalled }: Omit<Change, 'reason' | 'consent'>,
  ): Promise<Fault | undefined> {
    const grounds: Grounds | undefined = output ? { output } : recalled && { recalled };
    if (!grounds) return undefined;
    const found = await this.parts.runs.read(id, (run) => {
      const place = findStep(run, step);
      if (place instanceof Refusal) throw place;
      const { node, rest } = place;
      return node.child && rest !== undefined ? { child: node.child.run, rest } : faultAt(run, node, grounds);
    });
    return 'child' in found ? this.faultIn(found.child, { steps: [found.rest], output, recalled }) : found;
  }

  private async changeIn(
    id: string,
    { step, event, output, reason, consent }: RewindRequest,
  ): Promise<Change> {
    const { limits } = this.space.commons.surroundings;
    const payload = output === undefined ? undefined : Payload.checked(output, 'output', limits);
    return { steps: [step ?? (await this.stepOf(id, event ?? 1))], output: payload, reason, consent };
  }

  private async stepOf(id: string, seq: number): Promise<string> {
    const [event] = (await this.parts.traces.events(id, { after: String(seq - 1), limit: 1 })).items;
    if (event) return event.node;
    throw new Refusal('not-found', `The run ${id} has no event ${seq}.`);
  }

  /** With the parts of its child runs, under their steps' paths. */
  private async plan(
    id: string,
    { steps, output }: Pick<Change, 'steps' | 'output'>,
    actor?: string,
  ): Promise<Plan> {
    const { within, ...own } = await this.space.runLogs.execute(
      checkRunId(id),
      undefined,
      ({ log: { run }, policy }) => {
        if (!run) throw noSuchRun(id);
        if (run.erasedAt !== undefined)
          throw new Refusal('run-closed', `The run ${id} is erased, and has nothing left to rewind.`);
        const plan =
          (output && refusalOfMask(run, output)) ?? planRewind(run, steps, output, { policy, actor });
        if (plan instanceof Refusal) throw plan;
        return plan;
      },
    );
    for (const child of within) {
      const inner = await this.plan(child.run, { steps: child.steps, output }, actor);
      const outer = (path: string): string => (path === '' ? child.path : `${child.path}/${path}`);
      own.seeds = own.seeds.concat(inner.seeds.map((seed) => ({ ...seed, path: outer(seed.path) })));
      own.again = own.again.concat(inner.again.map((step) => ({ ...step, path: outer(step.path) })));
      own.criticalSteps = own.criticalSteps.concat(inner.criticalSteps.map(outer));
    }
    return own;
  }
}

function requireReason(reason: string | undefined): string {
  if (isWritten(reason)) return reason;
  throw new Refusal('reason-required', 'A reason is required to rewind.');
}

function requireConsent(plan: Plan, { consent }: Change): void {
  if (consent || plan.criticalSteps.length === 0) return;
  const named = plan.criticalSteps.slice(0, 20).join(', ');
  throw new Refusal(
    'consent-required',
    `These critical steps would be done a second time: ${named}. Give your consent to that.`,
  );
}

function refusalIn(error: unknown): Refusal {
  if (error instanceof Refusal && !isUnavailable(error)) return error;
  throw error;
}
