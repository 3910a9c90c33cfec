import {
  type EventView,
  isClosedState,
  MAX_DURATION_MS,
  type Principal,
  type ReviewDecision,
  ReviewDecisionShape,
  type ReviewView,
  ROLES,
  type RunView,
  type StartRequest,
} from '#contracts';
import type { Operations } from '#control';
import { everyItem } from '#sdk';
import { asJson, checked } from './checked.js';
import type { Timekeeper } from './timekeeper.js';

export interface TestRequest extends Omit<StartRequest, 'input'> {
  input?: unknown;
}

/** Who starts a run or decides a review. By default they have every role and every grant. */
export interface Person extends Partial<Principal> {
  /** As definitions name them, such as `token:pricing-desk`. */
  name: string;
}

export const principalOf = (person: Person): Principal => ({ roles: [...ROLES], ...person });

/** A run in a test fleet. Each method rejects with the code that the API would refuse it with. */
export class TestRun {
  constructor(
    readonly id: string,
    private readonly operations: Operations,
    private readonly time: Timekeeper,
  ) {}

  /** The run as it is now. */
  view(): Promise<RunView> {
    return this.time.run(this.operations.runs.get(this.id));
  }

  /** Skips time until the run is closed or needs a person. A signal that has not been sent is waited for until it expires. */
  wait(): Promise<RunView> {
    return this.time.run(this.operations.runs.wait(this.id, MAX_DURATION_MS), MAX_DURATION_MS);
  }

  /** Skips time until the run is closed, so a review that nobody decides expires. */
  async closed(): Promise<RunView> {
    const toTheEnd = async (): Promise<void> => {
      const batches = this.operations.traces.followEvents(this.id, 0, new AbortController().signal);
      while (!(await batches.next()).done);
    };
    await this.time.run(toTheEnd(), Infinity);
    return this.view();
  }

  /** Skips time until a review is open, and gives the oldest. Rejects if the run closes first. */
  async review(): Promise<ReviewView> {
    const { state, error } = await this.wait();
    const [review] = isClosedState(state) ? [] : await this.reviews();
    if (review) return review;
    throw new Error(`The run has no open review: it is ${state}.${error ? ` ${error.message}` : ''}`);
  }

  /** Those that are open now, in child runs too. */
  async reviews(): Promise<ReviewView[]> {
    return (await this.time.run(this.operations.reviews.list({ run: this.id }))).items;
  }

  /** Decides the review that `review()` gives, or the one that is named. */
  async decide(
    decision: Omit<ReviewDecision, 'output'> & { output?: unknown },
    { as = { name: 'token:reviewer' }, review }: { as?: Person; review?: Pick<ReviewView, 'id'> } = {},
  ): Promise<void> {
    const valid = checked(ReviewDecisionShape, decision, 'The decision');
    const { id } = review ?? (await this.review());
    await this.time.run(this.operations.reviews.decide(id, valid, as.name, principalOf(as)));
  }

  /** It is kept if it comes before the wait. */
  async signal(name: string, body?: unknown): Promise<void> {
    await this.time.run(this.operations.runs.signal(this.id, name, asJson(body)));
  }

  async cancel(reason?: string): Promise<void> {
    await this.time.run(this.operations.runs.cancel(this.id, reason));
  }

  /** The trace so far. */
  async events(): Promise<EventView[]> {
    const events: EventView[] = [];
    const page = (after?: string) => this.time.run(this.operations.traces.events(this.id, { after }));
    for await (const event of everyItem(page)) events.push(event);
    return events;
  }
}
