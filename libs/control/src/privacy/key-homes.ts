import type { NamespaceArchive } from '#store';
import type { Dependencies } from '../dependencies.js';

/** A place where data keys are kept. */
export type KeyHome = Pick<NamespaceArchive, 'keyed' | 'countKeyed' | 'dataKey' | 'swapDataKeys'>;

/** In the order in which a run moves, so that one which moves meanwhile is met twice rather than never. */
export function keyHomesOf(namespace: string, { store, archive }: Dependencies): KeyHome[] {
  const redis = store.namespace(namespace);
  const inRedis: KeyHome = {
    keyed: async (index, limit) =>
      (await redis.range(index, { order: 'ascending', limit })).map(({ member }) => member),
    countKeyed: (indexes) => redis.counts(indexes),
    dataKey: (log) => redis.dataKey(log),
    swapDataKeys: (swaps) => redis.swapDataKeys(swaps),
  };
  return archive ? [inRedis, archive.namespace(namespace)] : [inRedis];
}
