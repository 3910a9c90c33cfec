import { sleep } from '#clock';
import { DEFAULT_LIMITS, Refusal, type ReviewDecision, type ReviewView } from '#contracts';
import { parseReviewId, type RunEvent } from '#engine';
import { isSame } from '../checks/patterns/rules.js';
import type { Trace } from '../checks/trace.js';
import { eventsOf } from '../checks/traced-node.js';
import { CORRECTION } from '../scenario/quotes.js';
import type { Stage } from '../stage.js';
import type { Connection } from './connection.js';

const APPROVAL: ReviewDecision = { verdict: 'approve', reason: 'It will do.' };
const LAST_WORDS: ReviewDecision[] = [
  { verdict: 'reject', reason: 'It will not do.' },
  { verdict: 'correct', reason: 'This is better.', output: CORRECTION },
];

/** An approval can buy an agent that never cooperates another go, so people tire of giving them. */
const MAX_APPROVALS_PER_RUN = 3;
const MAX_INTERRUPTS = 3;

/** Those who decide reviews, or let them expire, and who interrupt. They check that the trace has what they said. */
export class People {
  private readonly approvals = new Map<string, number>();
  private readonly isIgnored = new Map<string, boolean>();
  private interrupts = 0;

  constructor(
    private readonly stage: Stage,
    private readonly connection: Connection,
  ) {}

  async decideAll(): Promise<void> {
    const { world, scenario } = this.stage;
    const { dice } = world;
    const page = await this.connection.insist((api) => api.reviews.list());
    if (page instanceof Refusal) throw page;
    const expireSoon = scenario.limits.reviewTtlMs < DEFAULT_LIMITS.reviewTtlMs;
    for (const review of page.items) {
      if (!this.isIgnored.has(review.id)) this.isIgnored.set(review.id, expireSoon && dice.chance(0.3));
      if (this.isIgnored.get(review.id)) continue;
      this.connection.serve(review.id, () =>
        Promise.all(dice.pick([[1], [1], [1, 2]]).map(() => this.decide(review))),
      );
    }
  }

  interruptNowAndThen(): void {
    const { world, referee } = this.stage;
    const { clock, dice } = world;
    const event = (trace: Trace, { type, node }: RunEvent): void => {
      const isWaiting = type === 'task-suspended' || (type === 'review-opened' && node.endsWith('expired'));
      const likelihood = isWaiting ? 0.2 : type === 'task-acked' ? 0.025 : 0;
      if (this.interrupts >= MAX_INTERRUPTS || !dice.chance(likelihood)) return;
      const instructions = dice.maybe(0.4, `Instruction ${this.interrupts}`);
      const step = dice.maybe(node === '' || type === 'review-opened' ? 0 : 0.6, node);
      this.interrupts += 1;
      this.connection.spawn(
        sleep(clock, dice.between(0, 200)).then(() => this.interrupt(trace, step, instructions)),
      );
    };
    referee.ledger.checks.push({ event });
  }

  private async interrupt(
    { id, events }: Trace,
    step: string | undefined,
    instructions: string | undefined,
  ): Promise<void> {
    const view = await this.connection.show((api) =>
      api.runs.interrupt(id, { step, reason: 'Wait.', instructions }),
    );
    if (view instanceof Refusal) {
      if (view.code !== 'run-closed' && view.code !== 'not-running') this.connection.expectGone(id, view);
      return;
    }
    const isTraced = events.some(({ type, data }) =>
      instructions
        ? type === 'task-instructed' && data.instructions.value === instructions
        : type === 'task-interrupted',
    );
    if (!isTraced)
      this.stage.world.fail('interrupt', `An interrupt of ${id} was accepted, and reached no task.`);
  }

  private async decide({ id, run, reason }: ReviewView): Promise<void> {
    const { world, referee } = this.stage;
    const decision = this.decisionFor(run, reason);
    const trace = referee.ledger.traces.get(run);
    const view = await this.connection.show((api) => api.reviews.decide(id, decision));
    if (view instanceof Refusal) {
      if (view.code !== 'review-closed') this.connection.expectGone(run, view);
      return;
    }
    const review = trace?.openedBy(parseReviewId(id)?.seq ?? 0);
    const traced =
      review && eventsOf(review, 'review-decided').map(({ data }) => [data.verdict, data.grant ?? null]);
    if (!isSame(traced, [[decision.verdict, decision.grant ?? null]]))
      world.fail(
        6,
        `The review ${id} took ${JSON.stringify(decision)}, and its trace has ${JSON.stringify(traced)}.`,
      );
  }

  private decisionFor(run: string, reason: string): ReviewDecision {
    const { dice } = this.stage.world;
    const approvals = this.approvals.get(run) ?? 0;
    if (
      approvals >= MAX_APPROVALS_PER_RUN ||
      dice.chance(reason === 'critical' || reason === 'review' ? 0.35 : 0.67)
    )
      return dice.pick(LAST_WORDS);
    this.approvals.set(run, approvals + 1);
    return { ...APPROVAL, grant: dice.maybe(0.3, dice.pick([{ rounds: 1 }, { tokens: 100 }])) };
  }
}
