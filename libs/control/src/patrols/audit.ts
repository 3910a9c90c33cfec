import { type Effect, type Limits, OPEN_STATES, Refusal, splitPointer } from '#contracts';
import {
  type Board,
  boardHoldings,
  FREEZE_PREFIX,
  type FreezeFile,
  freezeHoldings,
  holdingsOf,
  INDEX,
  isBoardLog,
  openReview,
  parseReviewId,
  type Policy,
  POLICY_LOG,
  type Schedule,
  scheduleMachine,
} from '#engine';
import type { Collection, LogCommit } from '#store';
import { gatesFor } from '../commit/gates.js';
import { LoadedLog } from '../logs/loaded-log.js';
import { isKeyUnavailable } from '../privacy/key-ring.js';
import { isUnavailable } from '../routines.js';
import { pagesOf } from './pages.js';
import { type Beat, CLAIM_MS, type Patrol } from './patrol.js';

const LOGS_CHECKED_TOGETHER = 50;

/** Something that a collection holds for a log, with what takes it out unless the log bears it out. */
interface Claim {
  log: string;
  unless(log: LoadedLog): Effect[];
}

/**
 * Compares slots, timers and indexes with the logs, and mends what differs. It writes no event, and each
 * repair is guarded by its log's head, so a run that moves meanwhile is no finding. In a healthy fleet it
 * finds nothing.
 *
 * A pass checks about `membersPerPass` from the live structures and as many from all logs, and the next
 * goes on from there. So a leaked slot is found soon, however many closed runs are kept.
 */
export function auditPatrol(beat: Beat, membersPerPass = 100): Patrol {
  const walks = [new Walk(beat, liveCollections), new Walk(beat, () => [{ of: 'logs' }])];
  let commits = 0;

  async function check(claims: Claim[]): Promise<number> {
    const { id, clock, limits, logger } = beat.surroundings;
    const ids = [...new Set(claims.map(({ log }) => log))];
    const logs = (await Promise.all(ids.map((log) => load(beat, log)))).filter((log) => log !== undefined);
    const { policy, head } = await beat.policy();
    const now = clock.now();
    const repairs = logs.map((log): LogCommit => {
      const own = claims.filter((claim) => claim.log === log.id).flatMap((claim) => claim.unless(log));
      return {
        log: log.id,
        expectedHead: log.head,
        effects: [...own, ...holdings(log, limits, now + 2 * CLAIM_MS)],
        isRepair: true,
      };
    });
    const result = await beat.store.commit({
      writer: id,
      id: String(++commits),
      nowMs: now,
      policy: { log: POLICY_LOG, head },
      logs: repairs,
      gates: gatesFor(repairs, [], { policy, limits, now }),
      delivered: [],
      redeliverAtMs: now,
    });
    if (result.status !== 'done') return 0;
    return result.outcomes.reduce((sum, outcome, index) => {
      const changed = outcome.status === 'committed' ? (outcome.changed ?? 0) : 0;
      if (changed > 0)
        logger.warn(
          { namespace: beat.namespace, log: repairs[index]?.log, changed },
          'The audit made a repair.',
        );
      return sum + changed;
    }, 0);
  }

  return {
    async runOnce() {
      let repaired = 0;
      for (const walk of walks) {
        const claims = await walk.take(membersPerPass);
        while (claims.length > 0) repaired += await check(claims.splice(0, LOGS_CHECKED_TOGETHER));
      }
      return repaired;
    },
  };
}

/** Goes round some collections, and remembers where it is. */
class Walk {
  private round: AsyncGenerator<Claim> | undefined;

  constructor(
    private readonly beat: Beat,
    private readonly collections: (policy: Policy) => Collection[],
  ) {}

  /** Fewer at the end of a round. */
  async take(count: number): Promise<Claim[]> {
    const round = this.round ?? this.claims();
    const claims: Claim[] = [];
    // A round that throws is over, and the next pass begins another.
    this.round = undefined;
    while (claims.length < count) {
      const next = await round.next();
      if (next.done) return claims;
      claims.push(next.value);
    }
    this.round = round;
    return claims;
  }

  private async *claims(): AsyncGenerator<Claim> {
    for (const collection of this.collections((await this.beat.policy()).policy)) {
      for await (const members of pagesOf(this.beat.store, collection))
        yield* members.map((member) => claimOf(collection, member));
    }
  }
}

function liveCollections({ catalog }: Policy): Collection[] {
  const states = OPEN_STATES.map(INDEX.inState);
  const indexes = [
    INDEX.open,
    INDEX.reviews,
    ...[...catalog.Workflow.keys()].map(INDEX.openOfWorkflow),
    ...states,
  ];
  return [
    ...[...catalog.Agent.keys()].flatMap((agent): Collection[] => [
      { of: 'slots', agent },
      { of: 'waiting', agent },
    ]),
    ...indexes.map((index): Collection => ({ of: 'index', index })),
    { of: 'timers' },
  ];
}

function claimOf(collection: Collection, member: string): Claim {
  switch (collection.of) {
    case 'slots':
    case 'waiting': {
      const { log, key } = splitPointer(member);
      const { agent } = collection;
      return {
        log,
        unless({ run }) {
          const attempt = run?.attempts.get(Number(key));
          return attempt?.terms.agent === agent && !attempt.end ? [] : [{ type: 'release', agent, key }];
        },
      };
    }
    case 'index': {
      const removal: Effect = { type: 'unindex', index: collection.index, member };
      const review = collection.index === INDEX.reviews ? parseReviewId(member) : undefined;
      // For a run that exists, its holdings say which of the other indexes it belongs in.
      return {
        log: review?.run ?? member,
        unless: ({ run }) => (run && (!review || openReview(run, review.seq)) ? [] : [removal]),
      };
    }
    default:
      return { log: member, unless: ({ length }) => (length > 0 ? [] : [{ type: 'reset-timer' }]) };
  }
}

function holdings(log: LoadedLog, limits: Limits, notBeforeMs: number): Effect[] {
  if (log.run) return holdingsOf(log.run, notBeforeMs);
  if (isBoardLog(log.id)) return boardHoldings(log.state as Board, notBeforeMs);
  if (log.id.startsWith(FREEZE_PREFIX)) return freezeHoldings(log.state as FreezeFile, limits, notBeforeMs);
  const nextAtMs =
    log.machine === (scheduleMachine as unknown) ? (log.state as Schedule).nextAtMs : undefined;
  return nextAtMs === undefined ? [] : [{ type: 'wake', atMs: Math.max(nextAtMs, notBeforeMs) }];
}

async function load({ store, namespace, surroundings }: Beat, id: string): Promise<LoadedLog | undefined> {
  try {
    // A run's structure is all that is needed, and that is in the clear.
    return await new LoadedLog(id, isBoardLog(id) ? surroundings.keys : undefined).catchUp(store);
  } catch (error) {
    if (isKeyUnavailable(error)) return undefined;
    if (isUnavailable(error) || !(error instanceof Refusal)) throw error;
    surroundings.logger.error({ namespace, log: id }, error.message);
    return undefined;
  }
}
