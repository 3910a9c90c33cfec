import { type Event, type Run, type RunEvent, runMachine } from '#engine';
import type { LogSource, StoredTrace } from '#store';
import { LogCodec, withoutCredentials } from '../logs/codec.js';
import { HASH_MISMATCH, unreadable } from '../logs/unreadable.js';
import { isKeyUnavailable, type KeyRing } from '../privacy/key-ring.js';

/** A run with all its events. */
export interface WholeRun {
  run: Run;
  events: Event[];
  /** Whether it is encrypted. */
  isSealed: boolean;
  /** False for one that is read without its key, or has been erased. */
  isLegible: boolean;
}

/** A log's entries and head as of one moment, unchecked. */
export async function entriesOf(
  source: LogSource,
  id: string,
): Promise<Pick<StoredTrace, 'head' | 'entries'>> {
  for (let entries: string[] = []; ;) {
    const page = await source.read(id, entries.length);
    entries = page.length === 0 ? [] : entries.concat(page.entries);
    if (entries.length >= page.length) return { head: page.head, entries };
  }
}

/** Undefined if the source has no such run. */
export async function storedTrace(source: LogSource, id: string): Promise<StoredTrace | undefined> {
  const { head, entries } = await entriesOf(source, id);
  if (entries.length === 0) return undefined;
  // The key first: if it is gone, the summary then says why.
  const dataKey = await source.dataKey(id);
  const [summary] = await source.summaries([id]);
  return summary === undefined ? undefined : { id, head, entries, dataKey, summary };
}

export const sourceOf = ({ head, entries, dataKey, summary }: StoredTrace): LogSource => ({
  read: (_id, offset) => Promise.resolve({ head, length: entries.length, entries: entries.slice(offset) }),
  dataKey: () => Promise.resolve(dataKey),
  summaries: () => Promise.resolve([summary]),
});

/** Where its master key is missing, only the run's structure is read. Throws if the chain is broken. */
export async function unfold(trace: StoredTrace, keys: KeyRing | undefined): Promise<WholeRun> {
  const codec = new LogCodec(trace.id, keys);
  try {
    const { events } = await codec.read(sourceOf(trace));
    if (codec.head !== trace.head) throw unreadable(trace.id, HASH_MISMATCH);
    const { run } = (events as RunEvent[]).reduce(
      (log, event) => runMachine.evolve(log, event),
      runMachine.empty(trace.id),
    );
    if (!run) throw new Error('It has no events.');
    const { isOn: isSealed, cipher } = codec.sealing;
    return { run, events, isSealed, isLegible: !isSealed || (!!cipher && run.erasedAt === undefined) };
  } catch (error) {
    if (isKeyUnavailable(error)) return unfold(trace, undefined);
    throw error;
  }
}

export const continues = (longer: string[], shorter: string[]): boolean =>
  shorter.every((entry, at) => withoutCredentials(entry) === withoutCredentials(longer[at] ?? ''));
