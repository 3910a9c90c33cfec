import { Refusal } from '#contracts';
import { noSuchRun, type RunEvent } from '#engine';
import { type FindTrace, Trace } from '#insight';
import type { Space } from '../commit/space.js';
import { TraceReader } from '../logs/trace-reader.js';
import { checkRunId } from '../operations/runs.js';

const EVENTS_READ_TOGETHER = 10_000;

export interface ReadingLimit {
  runs: number;
  bytes: number;
}

/** Reads whole traces straight from the store, so that the commit loop is never held up. One serves one reading. */
export class TraceLoader {
  private runs = 0;
  private bytes = 0;

  constructor(
    private readonly space: Space,
    private readonly limit: ReadingLimit = { runs: Infinity, bytes: Infinity },
  ) {}

  get isSpent(): boolean {
    return this.runs >= this.limit.runs || this.bytes >= this.limit.bytes;
  }

  /** Throws a refusal once the limit is spent. */
  readonly find: FindTrace = async (id) => {
    if (this.isSpent) {
      const { runs, bytes } = this.limit;
      const message = `One reading takes in at most ${runs} runs, and ${bytes} bytes of their traces. Read the child runs one by one.`;
      throw new Refusal('limit-exceeded', message);
    }
    const reader = new TraceReader(this.space.store, id, 0, this.space.commons.surroundings.keys);
    const pages: RunEvent[][] = [];
    do {
      const page = await reader.next(EVENTS_READ_TOGETHER);
      if (!page) return undefined;
      pages.push(page as RunEvent[]);
    } while (reader.hasMore);
    this.runs += 1;
    this.bytes += reader.bytes;
    return new Trace(id, pages.flat());
  };

  /** Throws a refusal if there is no such run. */
  async load(id: string): Promise<Trace> {
    const trace = await this.find(checkRunId(id));
    if (!trace) throw noSuchRun(id);
    return trace;
  }
}
