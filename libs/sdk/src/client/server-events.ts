import { backoffMs, type Clock, type Random, sleep } from '#clock';
import { bodyOf, MusterError } from './muster-error.js';
import { linesOf, MAX_ANSWER_CHARACTERS, tooLong, type Transport } from './transport.js';

export interface FollowOptions {
  /**
   * Begins after this `seq`.
   * @default 0
   */
  after?: number;
  /**
   * How long it tries to resume a dropped stream before it throws. A first connection is tried only once.
   * @default 60_000
   */
  resumeWithinMs?: number;
  /** Ends the iteration, with no error. */
  signal?: AbortSignal;
}

export interface Feed<Item> {
  transport: Transport;
  clock: Clock;
  random: Random;
  path: string;
  /** A coordinator that shuts down ends its streams too, so an end alone doesn't prove that the run is closed. */
  isRunClosed(): Promise<boolean>;
  /** Proves it without asking. */
  isClosing?(item: Item): boolean;
}

const FIRST_PAUSE_MS = 50;
const LONGEST_PAUSE_MS = 2000;

/** Each item once and in order, through any number of connections, until the run closes. */
export async function* follow<Item extends { seq: number }>(
  feed: Feed<Item>,
  { after = 0, resumeWithinMs = 60_000, signal }: FollowOptions,
): AsyncGenerator<Item, void> {
  const { transport, clock, random, path } = feed;
  let isClosed = false;
  let hasConnected = false;
  let downSince: number | undefined;
  let pauses = 0;
  while (!signal?.aborted) {
    try {
      const headers = { 'Last-Event-ID': after > 0 ? String(after) : undefined };
      const chunks = await transport.stream({ method: 'GET', path, headers, signal }, 'text/event-stream');
      hasConnected = true;
      downSince = undefined;
      for await (const text of dataOf(chunks)) {
        const item = bodyOf(transport.url, { status: 200, retryAfter: undefined, text }) as Item;
        if (item.seq <= after) continue;
        after = item.seq;
        pauses = 0;
        isClosed ||= feed.isClosing?.(item) ?? false;
        yield item;
      }
      if (isClosed) return;
      // If it has closed since, one more pass gets what is left.
      isClosed = await feed.isRunClosed();
      if (isClosed) continue;
    } catch (error) {
      if (signal?.aborted) return;
      downSince ??= clock.now();
      const isOutage = error instanceof MusterError && error.isOutage;
      if (!isOutage || !hasConnected || clock.now() - downSince >= resumeWithinMs) throw error;
    }
    await sleep(clock, backoffMs(random, ++pauses, FIRST_PAUSE_MS, LONGEST_PAUSE_MS), signal);
  }
}

/** The data of each whole event. One that the stream ends within is dropped, and comes again on resuming. */
async function* dataOf(chunks: AsyncIterable<string>): AsyncGenerator<string> {
  let data = '';
  for await (const lines of linesOf(chunks)) {
    for (const line of lines) {
      if (line.startsWith('data:')) data += `${line.slice('data:'.length)}\n`;
      else if (data !== '' && (line === '' || line === '\r')) {
        yield data;
        data = '';
      }
    }
    if (data.length > MAX_ANSWER_CHARACTERS) throw tooLong();
  }
}
