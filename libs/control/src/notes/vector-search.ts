import { type Passage as Piece, Payload, Refusal, type TraceHit, type TraceSearch } from '#contracts';
import type { Passage, Run } from '#engine';
import { PassageSearch } from '../search/passage-search.js';
import type { Reading } from './reading.js';
import { DEFAULT_HITS, hitOn, nearbyRuns, readablePassages, textOf } from './search.js';

/** The index knows nothing of authority, so it is asked for more than is wanted. */
const CANDIDATES = 100;

/** The events that have a task's input or output, besides the one that opened it. */
const OF_A_TASK = new Set(['run-submitted', 'step-closed', 'run-closed']);

/** The index only points the way. Each find is read from its run, as a pointer would be. */
export async function searchByVector(reading: Reading, query: TraceSearch): Promise<TraceHit[]> {
  const { limit = DEFAULT_HITS } = query;
  if (await reading.open(reading.reach.run, (run) => isSensitive(run, query.text)))
    throw new Refusal(
      'not-allowed',
      'The text quotes what is sensitive, so it is not sent for an embedding.',
    );
  const hits = new Map<string, TraceHit>();
  for (const piece of await nearest(reading, query)) {
    const hit = await reading.open(piece.run, (run) => {
      const passage = readablePassages(run, reading.reach).find((one) => holds(one, piece));
      return passage && hitOn(passage, textOf(run, passage));
    });
    if (hit && hits.set(hit.pointer.$pointer, hit).size === limit) break;
  }
  return [...hits.values()];
}

const isSensitive = ({ veil, terms }: Run, text: string): boolean =>
  veil !== undefined &&
  (veil.value(Payload.of(text)) !== text || (terms.subjects ?? []).some((subject) => text.includes(subject)));

async function nearest(reading: Reading, query: TraceSearch): Promise<Piece[]> {
  const index = new PassageSearch(reading.space);
  const asked = { text: query.text, by: 'vector', limit: CANDIDATES } as const;
  const runs: string[] = [];
  for (const id of await nearbyRuns(reading, query)) if (await reading.open(id, () => true)) runs.push(id);
  const nearby = await index.search({ ...asked, scope: { runs } });
  const archived =
    query.scope === 'runs' && reading.space.archive ? await index.search({ ...asked, scope: {} }) : [];
  return [...nearby, ...archived].sort((a, b) => (b.similarity ?? 0) - (a.similarity ?? 0));
}

const holds = ({ seq, source }: Passage, piece: Piece): boolean =>
  seq === piece.seq || (source.kind === 'task' && source.node === piece.node && OF_A_TASK.has(piece.type));
