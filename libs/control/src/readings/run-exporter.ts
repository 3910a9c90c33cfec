import { backoffMs, sleep } from '#clock';
import { messageOf } from '#contracts';
import type { Run } from '#engine';
import { type FindTrace, hadTrouble, type Trace } from '#insight';
import type { Draft } from '../commit/draft.js';
import type { Space } from '../commit/space.js';
import type { Surroundings } from '../dependencies.js';
import { isUnavailable, logFailure } from '../routines.js';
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
}

/**
 * Sends the runs that this coordinator closes to one sink, away from the commit loop. While the sink is down it
 * holds one batch, and only the ids of the other runs. Runs that had trouble go first, and no other pushes one out.
 */
export class RunExporter<Item = unknown> {
  private readonly troubled: Waiting[] = [];
  private readonly ordinary: Waiting[] = [];
  private readonly stopping = new AbortController();
  private working: Promise<void> | undefined;

  constructor(
    private readonly sink: ExportSink<Item>,
    private readonly surroundings: Surroundings,
  ) {}

  takeClosed(space: Space, drafts: Draft[]): void {
    for (const { log, hasChangedState } of drafts)
      if (hasChangedState && log.run?.closed && this.sink.wants(log.run)) this.enqueue(space, log.run);
  }

  /** Gives what is waiting a few seconds to leave. */
  async stop(): Promise<void> {
    await Promise.race([this.working, sleep(this.surroundings.clock, DRAIN_MS, this.stopping.signal)]);
    this.stopping.abort();
  }

  private enqueue(space: Space, run: Run): void {
    const queue = hadTrouble(run) ? this.troubled : this.ordinary;
    if (queue.length < this.surroundings.limits.maxWaitingExports) queue.push({ space, run: run.id });
    else this.surroundings.observer.exportDropped?.(this.sink.name);
    this.working ??= this.work();
  }

  private get hasWork(): boolean {
    return this.troubled.length + this.ordinary.length > 0 && !this.stopping.signal.aborted;
  }

  private async work(): Promise<void> {
    do {
      await sleep(this.surroundings.clock, GATHER_MS, this.stopping.signal);
      let batch: Item[] = [];
      for await (const item of this.waitingItems()) {
        if (batch.push(item) < BATCH_SIZE) continue;
        await this.send(batch);
        batch = [];
      }
      if (batch.length > 0) await this.send(batch);
    } while (this.hasWork);
    this.working = undefined;
  }

  private async *waitingItems(): AsyncGenerator<Item> {
    const { logger, observer } = this.surroundings;
    while (this.hasWork) {
      const { space, run } = (this.troubled.shift() ?? this.ordinary.shift()) as Waiting;
      const loader = new TraceLoader(space);
      const find: FindTrace = (id) => this.insist(() => loader.find(id), isUnavailable);
      try {
        const trace = await find(run);
        if (trace) yield* this.sink.itemsOf(trace, space.name, find);
        else observer.exportDropped?.(this.sink.name);
      } catch (error) {
        observer.exportDropped?.(this.sink.name);
        logFailure(logger, error, `The run ${run} could not be exported.`);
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
