import type { Message } from '#bus';
import { RUN_ID, sha256, type TaskMessage } from '#contracts';
import { LogCodec } from '#control';
import { type Event, eventView, parseAttemptId, type RunEvent } from '#engine';
import type { Commit, CommitResult, LogCommit } from '#store';
import type { World } from '../world.js';
import { Trace } from './trace.js';
import type { TracedAttempt } from './traced-node.js';

/** Judges what the store has taken. */
export interface Check {
  /** `trace` is as it was before the event. */
  event?(trace: Trace, event: RunEvent): void;
  /** An event of the policy, the incidents, a schedule or a board. */
  otherEvent?(log: string, event: Event): void;
  /** A task as it is published, which can be long after its attempt has ended. */
  sent?(trace: Trace, attempt: TracedAttempt, task: TaskMessage, instance: string | undefined): void;
  /** Called once the commit's events are folded. */
  committed?(commit: Commit, result: Extract<CommitResult, { status: 'done' }>): void;
  /** What must still happen before the simulation is over. */
  leftovers?(): string[];
}

/** All that has reached the store, read from the entries themselves, whatever their writer was told. */
export class Ledger {
  /** The latest life of each id. An idempotency key starts its run anew once that has been pruned. */
  readonly traces = new Map<string, Trace>();
  readonly open = new Set<Trace>();
  /** Ids of which some life has been pruned. */
  readonly pruned = new Set<string>();
  readonly checks: Check[] = [];
  lastEventAtMs = 0;
  private readonly codecs = new Map<string, LogCodec>();

  constructor(private readonly world: World) {}

  attempt(id: string): { trace: Trace; attempt: TracedAttempt } | undefined {
    const address = parseAttemptId(id);
    const trace = address && this.traces.get(address.run);
    const attempt = address && trace?.attempts.get(address.seq);
    return trace && attempt && { trace, attempt };
  }

  /** @param instance The one that it is addressed to, if any. */
  published({ body }: Message, instance: string | undefined): void {
    const task = JSON.parse(body.toString()) as TaskMessage;
    const found = this.attempt(task.id);
    if (!found) this.world.fail(3, `The attempt ${task.id} was published before it was committed.`);
    else if (sha256(body) !== found.attempt.terms.hash)
      this.world.fail(3, `The attempt ${task.id} was sent with other bytes.`);
    else for (const check of this.checks) check.sent?.(found.trace, found.attempt, task, instance);
  }

  committed(writer: string, commit: Commit, result: CommitResult): void {
    if (result.status !== 'done') {
      this.world.count('fault', 'stale policy');
      return;
    }
    commit.logs.forEach((change, index) => {
      const status = result.outcomes[index]?.status;
      if (status === 'committed') this.append(writer, change);
      else if (status === 'stale' && !change.isRepair)
        this.world.fault('stale cache', `${writer} ${change.log}`);
      else if (status === 'halted') this.world.count('outcome', 'ack stopped by the cancel of an ancestor');
    });
    for (const check of this.checks) check.committed?.(commit, result);
  }

  private append(writer: string, { log, append, expectedHead }: LogCommit): void {
    if (!append) return;
    this.world.note(`${writer} commits ${log} ${append.head}`);
    if (expectedHead === '' || append.replace) this.codecs.set(log, new LogCodec());
    for (const entry of append.entries) {
      const events = this.codecs.get(log)?.decode(entry) ?? [];
      if (events.length > 0) this.decided(log, events);
    }
  }

  private decided(log: string, events: Event[]): void {
    for (const event of events) {
      this.world.note(`    ${event.seq} ${event.type} ${event.node}`, () =>
        JSON.stringify(eventView(event, undefined).data),
      );
      if (RUN_ID.test(log)) this.fold(log, event as RunEvent);
      else for (const check of this.checks) check.otherEvent?.(log, event);
    }
    this.traces.get(log)?.sketch();
  }

  private fold(id: string, event: RunEvent): void {
    if (event.type === 'run-submitted') {
      if (this.traces.get(id)?.isPruned === false) this.world.fail(1, `The run ${id} was overwritten.`);
      const trace = new Trace(id, event, this.traces.get(event.data.ancestors?.at(-1) ?? ''));
      this.traces.set(id, trace);
      this.open.add(trace);
    }
    const trace = this.traces.get(id);
    if (!trace) {
      this.world.fail(7, `The trace of ${id} begins with ${event.type}.`);
      return;
    }
    for (const check of this.checks) check.event?.(trace, event);
    trace.fold(event);
    if (trace.closed) this.open.delete(trace);
    this.lastEventAtMs = this.world.clock.now();
  }
}
