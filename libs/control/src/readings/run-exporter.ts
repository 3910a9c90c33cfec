import { backoffMs, sleep } from '#clock';
import { messageOf, type Pointer, splitPointer } from '#contracts';
import type { Run } from '#engine';
import { type FindTrace, hadTrouble, type Trace } from '#insight';
import type { Draft } from '../commit/draft.js';
import type { Space } from '../commit/space.js';
import type { Surroundings } from '../dependencies.js';
import { isUnavailable, logFailure } from '../routines.js';
import { exportKey } from './owed-exports.js';
import { TraceLoader } from './trace-loader.js';

const BATCH_SIZE = 500;
/** Lets the runs that close meanwhile share a request. */
const GATHER_MS = 100;
const RETRY = { firstMs: 1000, mostMs: 30_000 };
const DRAIN_MS = 3000;
/** Statuses that speak of the request itself, which no retry can mend. */
const REJECTIONS = new Set<unknown>([400, 413, 422]);

/** Somewhere that closed runs are sent to, as items of its own kind. */
export interface ExportSink<Item = unknown> {
  readonly name: 'otlp' | 'xapi';
  /** Asked as each run closes, so it must be quick. */
  wants(run: Run): boolean;
  itemsOf(trace: Trace, namespace: string, find: FindTrace): AsyncIterable<Item> | Iterable<Item>;
  /** Rejects unless they were taken. The error's `code` is the HTTP status, if there was one. */
  send(items: Item[]): Promise<unknown>;
}

interface Waiting {
  space: Space;
  run: string;
  /** Its place in the outbox, if it is owed. */
  pointer?: Pointer;
}

/** Trouble may lie in any run below the outermost, and only reading them all would tell. */
const isOwed = (run: Run): boolean => hadTrouble(run) || (run.plan.hasChildren && !run.terms.ancestors);

const nameOf = (space: Space, pointer: Pointer): string => `${space.name} ${pointer}`;

/**
 * Sends the runs that this coordinator closes to one sink, away from the commit loop. While the sink is down it
 * holds one batch, and only the ids of the other runs.
 *
 * A run that may have had trouble is owed: it goes first, and stays in the outbox until the sink has it. The others
 * wait in memory alone, since a run with a pointer in the outbox can't leave Redis.
 */
export class RunExporter<Item = unknown> {
  private readonly owed: Waiting[] = [];
  private readonly ordinary: Waiting[] = [];
  /** The owed runs that are waiting or under way. */
  private readonly taken = new Set<string>();
  /** Runs whose items have all been sent, or are in the batch. */
  private readonly batched: Waiting[] = [];
  private readonly stopping = new AbortController();
  private working: Promise<void> | undefined;

  constructor(
    private readonly sink: ExportSink<Item>,
    private readonly surroundings: Surroundings,
  ) {}

  get name(): ExportSink['name'] {
    return this.sink.name;
  }

  /** Has the commit that closes an owed run put it in the outbox. */
  promise(drafts: Draft[]): void {
    for (const { log, hasChangedState, effects } of drafts) {
      if (hasChangedState && log.run?.closed && isOwed(log.run) && this.sink.wants(log.run))
        effects.push({ type: 'send', key: exportKey(this.name, log.run.closed.at) });
    }
  }

  /** Takes the runs that a commit has closed, and that are not owed. */
  takeClosed(space: Space, drafts: Draft[]): void {
    for (const { log, hasChangedState } of drafts) {
      if (!hasChangedState || !log.run?.closed || isOwed(log.run) || !this.sink.wants(log.run)) continue;
      if (!this.enqueue(this.ordinary, { space, run: log.id })) this.countDropped();
    }
  }

  /** One that finds no room comes up again. */
  takeOwed(space: Space, pointer: Pointer): void {
    const name = nameOf(space, pointer);
    if (!this.taken.has(name) && this.enqueue(this.owed, { space, run: splitPointer(pointer).log, pointer }))
      this.taken.add(name);
  }

  /** The outbox has let go of it. */
  giveUp(space: Space, pointer: Pointer): void {
    if (!this.taken.has(nameOf(space, pointer))) this.countDropped();
  }

  /** Gives what is waiting a few seconds to leave. */
  async stop(): Promise<void> {
    await Promise.race([this.working, sleep(this.surroundings.clock, DRAIN_MS, this.stopping.signal)]);
    this.stopping.abort();
  }

  private enqueue(queue: Waiting[], waiting: Waiting): boolean {
    if (queue.length >= this.surroundings.limits.maxWaitingExports) return false;
    queue.push(waiting);
    this.working ??= this.work();
    return true;
  }

  private countDropped(): void {
    this.surroundings.observer.exportDropped?.(this.name);
  }

  private get hasWork(): boolean {
    return this.owed.length + this.ordinary.length > 0 && !this.stopping.signal.aborted;
  }

  private async work(): Promise<void> {
    do {
      await sleep(this.surroundings.clock, GATHER_MS, this.stopping.signal);
      let batch: Item[] = [];
      for await (const item of this.waitingItems()) {
        if (batch.push(item) < BATCH_SIZE) continue;
        await this.send(batch);
        batch = [];
        this.settleBatched();
      }
      if (batch.length > 0) await this.send(batch);
      this.settleBatched();
    } while (this.hasWork);
    this.working = undefined;
  }

  private settleBatched(): void {
    // Stopping may have cut the sending short.
    if (this.stopping.signal.aborted) return;
    for (const { space, pointer } of this.batched.splice(0)) {
      if (pointer === undefined) continue;
      space.loop.markDelivered(pointer);
      this.taken.delete(nameOf(space, pointer));
    }
  }

  private async *waitingItems(): AsyncGenerator<Item> {
    while (this.hasWork) {
      const waiting = (this.owed.shift() ?? this.ordinary.shift()) as Waiting;
      const { space, run, pointer } = waiting;
      const loader = new TraceLoader(space);
      const find: FindTrace = (id) => this.insist(() => loader.find(id), isUnavailable);
      try {
        const trace = await find(run);
        if (trace) yield* this.sink.itemsOf(trace, space.name, find);
        else this.countDropped();
        this.batched.push(waiting);
      } catch (error) {
        if (pointer === undefined) this.countDropped();
        else this.taken.delete(nameOf(space, pointer));
        logFailure(this.surroundings.logger, error, `The run ${run} could not be exported.`);
      }
    }
  }

  private async send(items: Item[]): Promise<void> {
    const { name } = this.sink;
    const { logger, observer } = this.surroundings;
    const sendOnce = (): Promise<unknown> =>
      this.sink.send(items).catch((error: unknown) => {
        observer.exported?.(name, isRejection(error) ? 'rejected' : 'failed', items.length);
        logger.warn({ sink: name, reason: messageOf(error) }, 'An export was not taken.');
        throw error;
      });
    await this.insist(sendOnce, (error) => !isRejection(error)).then(
      () => observer.exported?.(name, 'sent', items.length),
      () => undefined,
    );
  }

  private async insist<Result>(
    work: () => Promise<Result>,
    mayPass: (error: unknown) => boolean,
  ): Promise<Result> {
    const { clock, random } = this.surroundings;
    const { signal } = this.stopping;
    for (let failures = 1; ; failures++) {
      try {
        return await work();
      } catch (error) {
        if (!mayPass(error)) throw error;
        await sleep(clock, backoffMs(random, failures, RETRY.firstMs, RETRY.mostMs), signal);
        if (signal.aborted) throw error;
      }
    }
  }
}

const isRejection = (error: unknown): boolean => REJECTIONS.has((error as { code?: unknown } | null)?.code);
