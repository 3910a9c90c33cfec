import {
  type Page,
  type PageQuery,
  type Principal,
  quoted,
  Refusal,
  type ReviewDecision,
  type ReviewView,
  type RunView,
  RUN_ID,
} from '#contracts';
import { childrenNeedingPerson, INDEX, openReview, openReviews, parseReviewId, runView } from '#engine';
import type { Space } from '../commit/space.js';
import { pageOfIndex, pageSize } from './paging.js';
import type { Runs } from './runs.js';

/** How often one call reads on in the index, to fill its page. */
const MAX_BATCHES = 10;

function noSuchReview(id: string): Refusal {
  const hint = RUN_ID.test(id) ? " That is a run's id. Its reviews have ids of their own: list them." : '';
  return new Refusal('not-found', `There is no open review ${quoted(id)}.${hint}`);
}

/** The questions that wait for a person. */
export class Reviews {
  constructor(
    private readonly space: Space,
    private readonly runs: Runs,
  ) {}

  /** Oldest first. For one run, those of its child runs too. By `assignee`, a page can be short and still have a next. */
  async list(query: PageQuery & { run?: string; assignee?: string } = {}): Promise<Page<ReviewView>> {
    const { run, assignee } = query;
    const isWanted = ({ assignees = [] }: ReviewView): boolean =>
      assignee === undefined || assignees.includes(assignee);
    if (run !== undefined) return { items: (await this.within(run)).filter(isWanted), next: null };
    const limit = pageSize(query);
    const items: ReviewView[] = [];
    let after = query.after;
    for (let batch = 0; batch < MAX_BATCHES && items.length < limit; batch++) {
      const page = await this.page(limit - items.length, after);
      items.push(...page.items.filter(isWanted));
      if (page.next === null) return { items, next: null };
      after = page.next;
    }
    return { items, next: after ?? null };
  }

  async get(id: string): Promise<ReviewView> {
    const review = await this.find(id);
    if (!review) throw noSuchReview(id);
    return review;
  }

  /** Of two people who decide at once, the second is told `review-closed`. `rights` are the decider's own. */
  async decide(
    id: string,
    { verdict, output, reason, grant }: ReviewDecision,
    actor?: string,
    { grants, roles }: Partial<Principal> = {},
  ): Promise<RunView> {
    const address = parseReviewId(id);
    if (!address) throw noSuchReview(id);
    return this.runs.execute(
      address.run,
      {
        type: 'decide-review',
        review: address.seq,
        revision: address.revision,
        verdict,
        output,
        reason,
        grant,
        grants,
        roles,
      },
      actor,
      runView,
    );
  }

  private async page(limit: number, after: string | undefined): Promise<Page<ReviewView>> {
    const { items, next } = await pageOfIndex(this.space.store, INDEX.reviews, 'ascending', { limit, after });
    const reviews = await Promise.all(items.map((id) => this.find(id)));
    return { items: reviews.filter((review) => review !== undefined), next };
  }

  private async find(id: string): Promise<ReviewView | undefined> {
    const address = parseReviewId(id);
    return (
      address &&
      this.space.loop.execute(
        address.run,
        undefined,
        ({ log: { run } }) => run && openReview(run, address.seq),
      )
    );
  }

  private async within(id: string): Promise<ReviewView[]> {
    const { own, children } = await this.runs.read(id, (run) => ({
      own: openReviews(run),
      children: childrenNeedingPerson(run),
    }));
    return [own, ...(await Promise.all(children.map((child) => this.within(child))))].flat();
  }
}
