import { type Pointer, Refusal } from '#contracts';
import { type Command, INCIDENTS_LOG, namespaceLimits, type Policy, POLICY_LOG } from '#engine';
import type { Commit, CommitResult, LogOutcome, NamespaceStore } from '#store';
import type { Surroundings } from '../dependencies.js';
import type { LoadedLog } from '../logs/loaded-log.js';
import type { LogCache } from '../logs/log-cache.js';
import { isUnavailable, logFailure } from '../routines.js';
import { notesOn } from './changes.js';
import { Door, LIMIT_OF } from './door.js';
import { Draft } from './draft.js';
import { gatesFor } from './gates.js';
import { JobQueue } from './job-queue.js';
import type { Job, Settled } from './job.js';
import { LogLoader } from './log-loader.js';
import { RightOfWay } from './right-of-way.js';

/** A batch takes no more jobs past this, since Redis does nothing else while it runs a script. */
const MAX_BATCH_BYTES = 2 * 1024 * 1024;
/** What is still in the outbox after this long is sent again. */
export const REDELIVER_MS = 3000;

export type Done = Extract<CommitResult, { status: 'done' }>;

export interface CommitListener {
  /** May add effects to the drafts. */
  committing(drafts: Draft[]): void;
  /** Called while the drafts' logs, and every log in the cache, hold only what is committed. */
  committed(drafts: Draft[], result: Done, policy: Policy, commit: Commit): void;
  /** The store could not be reached. */
  troubled(): void;
}

/**
 * Decides, commits, and only then answers, for one namespace.
 *
 * One commit is in flight at a time, and the next batch is whatever arrived meanwhile: so an idle loop adds
 * no delay and a busy one shares each fsync. Decisions are made on cached logs that may be stale. The
 * store's guards catch that, and the jobs are decided again, so nothing depends on who else writes.
 */
export class CommitLoop {
  readonly rightOfWay: RightOfWay;
  private readonly store: NamespaceStore;
  private readonly loader: LogLoader;
  private readonly queue: JobQueue;
  private gates = new Set<string>();
  private delivered: Pointer[] = [];
  private commits = 0;
  private running: Promise<void> | undefined;

  constructor(
    readonly namespace: string,
    private readonly surroundings: Surroundings,
    cache: LogCache,
    private readonly listener: CommitListener,
  ) {
    this.store = surroundings.store.namespace(namespace);
    this.loader = new LogLoader(namespace, this.store, surroundings, cache);
    this.queue = new JobQueue(surroundings.clock, () => this.wake());
    this.rightOfWay = new RightOfWay(surroundings.id, this.queue);
  }

  get isIdle(): boolean {
    return this.running === undefined;
  }

  /** `answer` is given the log as committed, and must take what it needs at once. */
  execute<Answer>(
    log: string,
    command: Command | undefined,
    answer: (settled: Settled) => Answer,
    actor?: string,
  ): Promise<Answer> {
    return new Promise((resolve, reject) => {
      this.queue.add({ log, command, actor, settle: (settled) => resolve(answer(settled)), fail: reject });
    });
  }

  /** Has the next commit let out of this gate what may go. */
  workGate(agent: string): void {
    this.gates.add(agent);
    this.wake();
  }

  /** The pointer leaves the outbox with the next commit, whenever that is. */
  markDelivered(pointer: Pointer): void {
    this.delivered.push(pointer);
  }

  /** Resolves once all that is pending now has been committed: a reading, of any log, queues behind it. */
  async flush(): Promise<void> {
    if (this.running ?? this.delivered.length > 0)
      await this.execute(INCIDENTS_LOG, undefined, () => undefined);
  }

  private wake(): void {
    if (this.hasWork()) this.running ??= this.run();
  }

  private async run(): Promise<void> {
    do {
      // Lets all that is ready to be read join the batch.
      await new Promise<void>((resolve) => this.surroundings.clock.defer(resolve));
      await this.commitBatch();
    } while (this.hasWork());
    this.running = undefined;
  }

  private hasWork(): boolean {
    return this.queue.hasReady || this.gates.size > 0 || this.rightOfWay.hasNotes;
  }

  private async commitBatch(): Promise<void> {
    const taken = this.queue.takeBatch();
    const drafts = new Map<string, Draft>();
    try {
      const later = this.decide(taken, await this.loader.load(taken), drafts);
      const again = await this.commit([...drafts.values()]);
      this.queue.putBack([...again, ...later]);
    } catch (error) {
      for (const draft of drafts.values()) this.loader.discard(draft);
      // Those that wait behind would only meet the same outage later, and their callers want a prompt answer.
      const waiting = isUnavailable(error) ? this.queue.takeAll() : [];
      for (const job of [...taken, ...waiting]) job.fail(error);
      this.gates.clear();
      this.rightOfWay.reset();
      this.listener.troubled();
      this.surroundings.observer.commitFailed?.();
      logFailure(this.surroundings.logger, error, 'A commit failed.');
    }
  }

  /** Answers the jobs that must wait for a later batch. */
  private decide(jobs: Job[], logs: Map<string, LoadedLog | Refusal>, drafts: Map<string, Draft>): Job[] {
    const later: Job[] = [];
    let bytes = 0;
    for (const job of jobs) {
      const log = logs.get(job.log);
      if (log instanceof Refusal) job.fail(log);
      else if (!log || bytes >= MAX_BATCH_BYTES) later.push(job);
      else {
        const draft = drafts.get(log.id) ?? new Draft(log, this.namespace, this.surroundings);
        drafts.set(log.id, draft);
        try {
          bytes -= draft.addedBytes;
          draft.add(job, this.loader.policyLog.state);
          bytes += draft.addedBytes;
        } catch (error) {
          this.surroundings.logger.error({ err: error, log: log.id }, 'A command could not be decided.');
          job.fail(error);
          later.push(...draft.decided.map((earlier) => earlier.job).filter((earlier) => earlier !== job));
          drafts.delete(log.id);
          logs.delete(log.id);
          this.loader.forget(log);
        }
      }
    }
    return later;
  }

  /** Answers the jobs that must be decided again. */
  private async commit(drafts: Draft[]): Promise<Job[]> {
    const { id: writer, clock, limits, observer } = this.surroundings;
    if (this.loader.isBehind(POLICY_LOG)) return [];
    const policy = this.loader.policyLog.state;
    const now = clock.now();
    this.listener.committing(drafts);
    const logs = drafts.map((draft) => draft.seal(policy));
    const [gates, delivered] = [this.gates, this.delivered];
    [this.gates, this.delivered] = [new Set(), []];
    const notes = [...notesOn(drafts), ...this.rightOfWay.takeNotes()];
    const commit: Commit = {
      writer,
      id: String(++this.commits),
      nowMs: now,
      policy: {
        log: POLICY_LOG,
        head: logs[0]?.log === POLICY_LOG ? logs[0].expectedHead : this.loader.policyLog.head,
      },
      logs,
      gates: gatesFor(logs, gates, { policy, limits, now }),
      delivered,
      redeliverAtMs: now + REDELIVER_MS,
      notice: notes.length > 0 ? `${writer} ${notes.join(' ')}` : undefined,
    };
    const result = await this.store.commit(commit);
    const again =
      result.status === 'done' ? this.settle(drafts, result, commit) : this.underNewPolicy(drafts, commit);
    const commands = drafts.reduce((sum, { decided }) => sum + decided.length, 0);
    observer.batchCommitted?.({ commands, misses: again.length, durationMs: clock.now() - now });
    return again;
  }

  private underNewPolicy(drafts: Draft[], { gates, delivered }: Commit): Job[] {
    for (const draft of drafts) this.loader.discard(draft);
    this.loader.markBehind(POLICY_LOG);
    for (const agent of Object.keys(gates)) this.gates.add(agent);
    this.delivered = delivered.concat(this.delivered);
    return drafts.flatMap(({ decided }) => decided.map(({ job }) => job));
  }

  private settle(drafts: Draft[], result: Done, commit: Commit): Job[] {
    const policy = this.loader.policyLog.state;
    const { limits } = this.surroundings;
    const { maxBytes } = namespaceLimits(policy, limits);
    const door = new Door(this.store, { maxBytes, maxMemoryPercent: limits.maxMemoryPercent });
    const committed: Draft[] = [];
    const again: Job[] = [];
    drafts.forEach((draft, index) => {
      const outcome = result.outcomes[index] ?? { status: 'stale' };
      if (outcome.status === 'stale') this.rightOfWay.missed(draft.log.id);
      else this.rightOfWay.gotThrough(draft.log.id);
      if (outcome.status === 'committed') committed.push(draft);
      else again.push(...this.afterMiss(draft, outcome, door));
    });
    for (const { log } of committed) this.loader.keep(log);
    this.listener.committed(committed, result, policy, commit);
    for (const { log, decided } of committed) {
      for (const { job, refusal, hasWritten } of decided)
        settleJob(job, { log, policy, refusal, hasWritten });
    }
    return again;
  }

  private afterMiss(draft: Draft, outcome: Exclude<LogOutcome, { status: 'committed' }>, door: Door): Job[] {
    const { log, decided } = draft;
    const jobs = decided.map(({ job }) => job);
    this.loader.discard(draft);
    if (outcome.status === 'stale') {
      this.loader.markBehind(log.id);
      return jobs;
    }
    if (outcome.status === 'halted') return [haltingJob(log.id), ...jobs];
    const policy = this.loader.policyLog.state;
    for (const { job, ceilings } of decided) {
      if (!ceilings) continue;
      this.surroundings.observer.runRefused?.(this.namespace, LIMIT_OF[outcome.status]);
      void door
        .refusal(outcome, ceilings)
        .then((refusal) => settleJob(job, { log, policy, refusal, hasWritten: false }));
    }
    return decided.filter(({ ceilings }) => !ceilings).map(({ job }) => job);
  }
}

function settleJob(job: Job, settled: Settled): void {
  try {
    job.settle(settled);
  } catch (error) {
    job.fail(error);
  }
}

/** The ancestor's own cancel is still on its way down. This one takes effect before the jobs that were stopped. */
function haltingJob(log: string): Job {
  const command: Command = { type: 'cancel', reason: 'The run that started this one no longer needs it.' };
  return { log, command, actor: undefined, settle: () => undefined, fail: () => undefined };
}
