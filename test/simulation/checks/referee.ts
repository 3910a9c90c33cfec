import { isDeepStrictEqual } from 'node:util';
import { DEFAULT_NAMESPACE, RUN_ID, type RunView } from '#contracts';
import { LoadedLog } from '#control';
import { INDEX, runView } from '#engine';
import type { Collection, Commit, CommitResult, NamespaceStore, Store } from '#store';
import type { Scenario } from '../scenario/scenario.js';
import type { World } from '../world.js';
import { AttemptCheck } from './attempts.js';
import { MailCheck } from './boards/mail.js';
import { PostCheck } from './boards/posts.js';
import { ThreadCheck } from './boards/threads.js';
import { TopicCheck } from './boards/topics.js';
import { CeilingCheck } from './ceilings.js';
import { ClosingCheck } from './closing.js';
import { ContractCheck } from './contracts.js';
import { Coverage } from './coverage.js';
import { DriftCheck } from './drift.js';
import { ErasureCheck } from './erasure.js';
import { FreezeCheck } from './freezes.js';
import { Ledger } from './ledger.js';
import { OrderCheck } from './order.js';
import { AffinityCheck } from './patterns/affinity.js';
import { DelegationCheck } from './patterns/delegation.js';
import { HeldOutCheck } from './patterns/held-out.js';
import { PatternCheck } from './patterns/patterns.js';
import { TurnCheck } from './patterns/turns.js';
import { RecordCheck } from './records.js';
import { ReadingsCheck } from './readings.js';
import { ReplyCheck } from './replies.js';
import { RewindCheck } from './rewinds.js';
import { RouteCheck } from './routes.js';
import { sketchOfView } from './sketch.js';
import { Standing } from './standing.js';
import type { Trace } from './trace.js';
import { fieldsOf } from './traced-node.js';

/** A service's idea of the time can be off by half of the slowest answer that it would go by. */
const CLOCK_ERROR_MS = 1000;

/** Stands between the services and the store, and beside the clients, and holds all the checks. */
export class Referee {
  readonly ledger: Ledger;
  readonly attempts: AttemptCheck;
  readonly closing: ClosingCheck;
  readonly affinity: AffinityCheck;
  readonly posts: PostCheck;
  readonly standing: Standing;
  readonly drift: DriftCheck;
  private readonly heldOut: HeldOutCheck;
  private readonly ceilings: CeilingCheck;
  private readonly store: NamespaceStore;

  constructor(
    private readonly world: World,
    private readonly scenario: Scenario,
    store: Store,
  ) {
    this.store = store.namespace(DEFAULT_NAMESPACE);
    this.ledger = new Ledger(world);
    this.attempts = new AttemptCheck(world);
    this.closing = new ClosingCheck(world, this.ledger);
    this.ceilings = new CeilingCheck(world, this.ledger, scenario);
    const order = new OrderCheck(world, this.ledger);
    this.ledger.checks.push(order, this.attempts, this.closing, this.ceilings, new Coverage(world));
    this.ledger.checks.push(new ErasureCheck(world, scenario));
    this.standing = new Standing(world);
    this.drift = new DriftCheck(world, this.standing, scenario);
    this.ledger.checks.push(
      this.standing,
      new FreezeCheck(world, this.standing),
      this.drift,
      new RewindCheck(world, this.ledger),
    );
    this.affinity = new AffinityCheck(world);
    this.posts = new PostCheck(world, scenario);
    this.heldOut = new HeldOutCheck(world);
    this.ledger.checks.push(
      new PatternCheck(world, scenario.limits),
      new DelegationCheck(world, scenario),
      new TurnCheck(world, scenario.limits),
      this.heldOut,
      new RecordCheck(world),
      new ReadingsCheck(world, this.heldOut),
      this.affinity,
      this.posts,
      new MailCheck(world, scenario.limits, this.posts),
      new TopicCheck(world, this.ledger, scenario),
      new ThreadCheck(world, scenario),
    );
    if (scenario.team?.hasContract)
      this.ledger.checks.push(new ContractCheck(world), new RouteCheck(world, this.ledger));
  }

  /** For one life of one coordinator. */
  replyCheck(): ReplyCheck {
    return new ReplyCheck(this.world, this.ledger, (draft) => this.posts.has(fieldsOf(draft).body));
  }

  /** The twin does its work as it is called, so the gates are read exactly as the commit left them. */
  async commit(writer: string, commit: Commit): Promise<CommitResult> {
    const answer = this.store.commit(commit);
    const agents = Object.keys(commit.gates);
    const gates = agents.map((agent) => this.store.gate(agent));
    const result = await answer;
    try {
      this.ledger.committed(writer, commit, result);
      const inFlight = agents.map((agent) => this.ceilings.inFlightFor(agent));
      for (const [index, gate] of gates.entries()) {
        const [held, flying] = [(await gate).inFlight, inFlight[index] ?? 0];
        if (held !== flying)
          this.world.fail(5, `${agents[index] ?? ''} holds ${held} slots for ${flying} attempts in flight.`);
      }
    } catch (error) {
      // It must not reach the service, which would take it for the store's.
      this.world.crashed(error);
    }
    return result;
  }

  /** Deadlines are known times only if whoever sets them goes by the store's clock. */
  commitSent(writer: string, { nowMs, logs }: Commit): void {
    const offMs = nowMs - this.world.clock.now();
    if (Math.abs(offMs) > CLOCK_ERROR_MS && logs.some(({ append }) => append))
      this.world.fail(2, `${writer} decided by a clock that is ${offMs} ms off the store's.`);
  }

  async prune(logs: string[], indexes: string[]): Promise<number> {
    const pruning = this.store.prune(logs, indexes);
    const summaries = await this.store.summaries(logs);
    logs.forEach((id, index) => {
      const trace = this.ledger.traces.get(id);
      if (!trace || trace.isPruned || summaries[index] !== undefined) return;
      trace.isPruned = true;
      this.ledger.pruned.add(id);
      this.world.note(`pruned ${id}`);
      this.world.count('outcome', 'run pruned');
      const keptMs = this.world.clock.now() - (trace.closed?.at ?? Infinity);
      if (keptMs < this.scenario.retentionMs - CLOCK_ERROR_MS)
        this.world.fail(
          1,
          `The run ${id} was pruned ${trace.closed ? `after only ${keptMs} ms` : 'while open'}.`,
        );
    });
    return pruning;
  }

  /** Call it as a client asks. The answer must show the run as its trace had it at some moment since. */
  expectView(): (view: RunView) => void {
    const seen = new Map([...this.ledger.traces.values()].map((trace) => [trace, trace.sketches.length]));
    return (view) => {
      const latest = this.ledger.traces.get(view.id);
      if (!latest) {
        this.world.fail(1, `A client was shown the run ${view.id}, which is not in the store.`);
        return;
      }
      this.heldOut.shown(`The view of ${view.id}`, view);
      const lives = [latest, ...[...seen.keys()].filter(({ id }) => id === view.id)];
      const shown = sketchOfView(view);
      if (lives.some((trace) => trace.sketches.includes(shown, (seen.get(trace) ?? 1) - 1))) return;
      this.world.fail(
        7,
        `${view.id} was shown as ${shown}, and its trace says ${latest.sketches.at(-1) ?? ''}.`,
      );
    };
  }

  /** What the store still holds for runs, which in the end must be nothing. */
  async leftovers(): Promise<string[]> {
    const { store } = this;
    const collections: Collection[] = [
      ...this.scenario.agents.flatMap(({ name: agent }): Collection[] => [
        { of: 'slots', agent },
        { of: 'waiting', agent },
      ]),
      { of: 'leases' },
      { of: 'timers' },
      { of: 'halted' },
      { of: 'index', index: INDEX.open },
      { of: 'index', index: INDEX.reviews },
      { of: 'index', index: INDEX.frozen },
    ];
    const { outbox } = await store.totals();
    const left = outbox > 0 ? [`${outbox} in the outbox`] : [];
    for (const collection of collections) {
      const { members } = await store.scan(collection, '');
      const ofRuns = members.filter((member) => collection.of !== 'timers' || RUN_ID.test(member));
      if (ofRuns.length > 0) left.push(`${Object.values(collection).join(' ')}: ${ofRuns.join(', ')}`);
    }
    return [...left, ...this.ledger.checks.flatMap((check) => check.leftovers?.() ?? [])];
  }

  /** Replays the stored log from its start, and compares that with what a coordinator shows from its cache. */
  async checkReplay(trace: Trace, shown: RunView | undefined): Promise<void> {
    const { run } = await new LoadedLog(trace.id).catchUp(this.store);
    if (trace.isPruned) return;
    if (!run || !shown) {
      this.world.fail(1, `The run ${trace.id} is gone, and was not pruned.`);
      return;
    }
    const replayed = runView(run);
    if (!isDeepStrictEqual(JSON.parse(JSON.stringify(shown)), JSON.parse(JSON.stringify(replayed))))
      this.world.fail(
        7,
        `A coordinator shows ${JSON.stringify(shown)}, and a replay ${JSON.stringify(replayed)}.`,
      );
  }
}
