import { RUN_ID } from '#contracts';
import type { LogSource, NamespaceArchive, NamespaceStore } from '#store';

const PAST_ANY_END = 2 ** 31;

/** Undefined if the store has no entries of this log. */
export async function headOf(store: LogSource, log: string): Promise<string | undefined> {
  const { head, length } = await store.read(log, PAST_ANY_END);
  return length > 0 ? head : undefined;
}

/**
 * The store, but for reading a run that it doesn't have: that falls to the archive. While Redis has a run, its
 * copy alone counts, since the archive's may lack a reveal or an erasure.
 */
export function withArchive(store: NamespaceStore, archive: NamespaceArchive): NamespaceStore {
  const reading: LogSource = {
    async read(log, offset) {
      const page = await store.read(log, offset);
      return page.length === 0 && RUN_ID.test(log) ? archive.read(log, offset) : page;
    },
    async dataKey(log) {
      const key = await store.dataKey(log);
      return key || !RUN_ID.test(log) || (await headOf(store, log)) ? key : archive.dataKey(log);
    },
    async summaries(logs) {
      const summaries = await store.summaries(logs);
      const absent = logs.filter((log, at) => summaries[at] === undefined && RUN_ID.test(log));
      if (absent.length === 0) return summaries;
      const found = await archive.summaries(absent);
      const archived = new Map(absent.map((log, at) => [log, found[at]]));
      return logs.map((log, at) => summaries[at] ?? archived.get(log));
    },
  };
  return new Proxy(store, {
    get(_store, name) {
      const member: unknown = Reflect.get(name in reading ? reading : store, name);
      return typeof member === 'function' ? (member.bind(store) as unknown) : member;
    },
  });
}
