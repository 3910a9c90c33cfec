import { isClosedState, type RunSummary, type TraceCopy, type TraceVerdict } from '#contracts';
import { noSuchRun } from '#engine';
import { ARCHIVED_HEAD, type LogSource } from '#store';
import type { Space } from '../commit/space.js';
import { LogCodec, whyUndecodable } from '../logs/codec.js';
import { continues, entriesOf } from './stored-trace.js';

interface StoredCopy {
  head: string;
  entries: string[];
  /** By the run's summary, which is stored apart from its trace. */
  isClosed: boolean;
}

/**
 * Works a run's hash chain out anew from the stored bytes, in each home that has it. It needs no key, and trusts no cache.
 * @param knownHead A head that the trace had at some time. It exposes a forger who could rewrite the stored head too.
 */
export async function verifyTrace(space: Space, id: string, knownHead?: string): Promise<TraceVerdict> {
  const inRedis = await copyIn(space.commons.surroundings.store.namespace(space.name), id);
  const inArchive = space.archive && (await copyIn(space.archive, id));
  const copies: TraceCopy[] = [];
  if (inRedis) copies.push({ home: 'redis', ...examine(inRedis, knownHead) });
  if (inArchive) {
    // It may yet have to get the latest events.
    const isBehind = inRedis !== undefined && continues(inRedis.entries, inArchive.entries);
    const copy = examine(inArchive, isBehind ? undefined : knownHead);
    const isForked = inRedis && !isBehind && !continues(inArchive.entries, inRedis.entries);
    if (isForked && !copies[0]?.fault) copy.fault ??= 'It differs from the copy in Redis.';
    copies.push({ home: 'archive', ...copy });
  }
  if (copies.length === 0) throw noSuchRun(id);
  return { run: id, intact: copies.every(({ fault }) => fault === undefined), copies };
}

async function copyIn(source: LogSource, id: string): Promise<StoredCopy | undefined> {
  // The summary first, so that the trace is at least as new.
  const [summary] = await source.summaries([id]);
  const { head, entries } = await entriesOf(source, id);
  if (entries.length === 0 && (head === '' || head === ARCHIVED_HEAD)) return undefined;
  const isClosed = summary !== undefined && isClosedState((JSON.parse(summary) as RunSummary).state);
  return { head, entries, isClosed };
}

function examine({ head, entries, isClosed }: StoredCopy, knownHead?: string): Omit<TraceCopy, 'home'> {
  const codec = new LogCodec();
  const faulty = (fault: string): Omit<TraceCopy, 'home'> => ({ head, events: codec.events, fault });
  const length = Number.parseInt(head, 10);
  if (length !== entries.length)
    return faulty(`It has ${entries.length} entries, and its head counts ${length}.`);
  let hasClosing = false;
  let hasKnownHead = knownHead === undefined;
  for (const [at, entry] of entries.entries()) {
    try {
      if (codec.decode(entry).some(({ type }) => type === 'run-closed')) hasClosing = true;
    } catch (error) {
      return faulty(`Entry ${at + 1} can't be read. ${whyUndecodable(error)}`);
    }
    hasKnownHead ||= codec.head === knownHead;
  }
  if (codec.head !== head) return faulty('Its entries do not match its hash: one was altered or moved.');
  if (isClosed && !hasClosing) return faulty('The run has closed, and its trace ends before that.');
  if (!hasKnownHead) return faulty('It never had the head that was given.');
  return { head, events: codec.events };
}
