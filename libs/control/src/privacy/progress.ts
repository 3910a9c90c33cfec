import { ERASED, type Json, type StreamEvent, type Payload, type ProgressView } from '#contracts';
import type { Veil } from '#engine';
import type { Sealing } from '../logs/sealing.js';

type Item = Omit<ProgressView, 'seq'>;

/** It has `sealed` in place of `data` if its run is encrypted. */
type Stored = Omit<Item, 'data'> & { data?: Json; sealed?: string | undefined; event?: 'restart' };

const PLACE = 'progress';

/** How one run's progress is kept. It is masked before it is stored, so no reveal shows more of it. */
export interface Discretion {
  veil: Veil | undefined;
  sealing: Sealing;
}

export function storedProgress(
  about: Omit<Item, 'data'>,
  payload: Payload,
  { veil, sealing }: Discretion,
): string {
  const data = veil ? (veil.field({ type: PLACE, node: about.node }, PLACE, payload) as Json) : payload.value;
  const sealed = sealing.cipher && sealing.seal(JSON.stringify(data), PLACE);
  return JSON.stringify((sealed === undefined ? { ...about, data } : { ...about, sealed }) satisfies Stored);
}

export const storedRestart = (about: Omit<Item, 'data'>): string =>
  JSON.stringify({ event: 'restart', ...about } satisfies Stored);

/** `sealingOf` is asked only if an item is sealed. */
export async function progressViews(
  items: { seq: number; item: string }[],
  sealingOf: () => Promise<Sealing>,
): Promise<StreamEvent[]> {
  const stored = items.map(({ seq, item }) => ({ seq, ...(JSON.parse(item) as Stored) }));
  const sealing = stored.some(({ sealed }) => sealed !== undefined) ? await sealingOf() : undefined;
  return stored.map(({ sealed, event, data = null, ...about }) => {
    if (event) return { event, ...about };
    if (sealed === undefined) return { ...about, data };
    const text = sealing?.open(sealed, PLACE);
    return { ...about, data: text === undefined ? ERASED : (JSON.parse(text) as Json) };
  });
}
