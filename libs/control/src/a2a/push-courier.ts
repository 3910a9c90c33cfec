import { messageOf } from '#contracts';
import { hasExpired, type Outgoing, type PushEnd, type PushTarget } from '#engine';
import type { Space } from '../commit/space.js';
import { Reviews } from '../operations/reviews.js';
import { Runs } from '../operations/runs.js';
import { Standings } from '../operations/standings.js';
import { Traces } from '../operations/traces.js';
import type { AllowList } from '../outbound/allow-list.js';
import { guardedPost } from '../outbound/guarded-post.js';
import { retryDelayMs } from '../outbound/retries.js';
import { a2aTaskOf } from './task.js';

/** Apart from the webhooks' places, so that a client's slow receiver can't hold up an operator's. */
const MAX_IN_FLIGHT = 32;

export interface PushRules {
  allowList: AllowList;
  isRevoked: (token: string) => Promise<boolean>;
}

type Push = Extract<Outgoing, { type: 'push' }>;

/** Delivers one namespace's push notifications from its outbox. */
export class PushCourier {
  private readonly runs: Runs;
  private readonly standings: Standings;
  private inFlight = 0;

  constructor(private readonly space: Space) {
    const runs = new Runs(space, () => {
      throw new Error('A courier starts no run.');
    });
    this.runs = runs;
    this.standings = new Standings(space, {
      runs,
      reviews: new Reviews(space, runs),
      traces: new Traces(space),
    });
  }

  /** Answers how long to wait before trying again, or nothing once it is settled. */
  async deliver(run: string, push: Push): Promise<number | undefined> {
    if (this.inFlight >= MAX_IN_FLIGHT) return 0;
    this.inFlight += 1;
    try {
      return await this.attempt(run, push);
    } finally {
      this.inFlight -= 1;
    }
  }

  private async attempt(run: string, { target, registration, atMs }: Push): Promise<number | undefined> {
    const { name: namespace, commons } = this.space;
    const { clock, logger, observer } = commons.surroundings;
    const { allowList, isRevoked } = commons.pushes;
    const token = target.ownerToken;
    if (token && (hasExpired(token, clock.now()) || (await isRevoked(token.id))))
      return this.drop(run, registration, 'unauthorized');
    const body = JSON.stringify({ task: a2aTaskOf(await this.standings.get(run)) });
    const posting = { url: target.url, headers: headersFor(target), body };
    const trouble = await guardedPost(posting, allowList, clock).then(() => undefined, messageOf);
    if (trouble === undefined) {
      observer.pushTried?.(namespace, 'delivered');
      return undefined;
    }
    logger.warn({ namespace, run, reason: trouble }, 'A push notification was not delivered.');
    const delayMs = retryDelayMs(clock.now() - atMs);
    if (delayMs === undefined) return this.drop(run, registration, 'undeliverable');
    observer.pushTried?.(namespace, 'failed');
    return delayMs;
  }

  /** The run's trace then says why. */
  private async drop(run: string, registration: number, code: PushEnd): Promise<undefined> {
    const { name, commons } = this.space;
    await this.runs.execute(run, { type: 'remove-push', registration, code }, undefined, () => undefined);
    commons.surroundings.observer.pushTried?.(name, 'dropped');
    return undefined;
  }
}

const headersFor = ({ token, authentication }: PushTarget): Record<string, string> => ({
  'content-type': 'application/json',
  ...(token && { 'x-a2a-notification-token': token }),
  ...(authentication?.credentials && {
    authorization: `${authentication.scheme} ${authentication.credentials}`,
  }),
});
