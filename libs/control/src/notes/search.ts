import { MASK, READ_RUNS_GRANT, Refusal, type TraceHit, type TraceSearch } from '#contracts';
import { lensOf, type Passage, passagesOf, type Reach, reasonToWithhold, type Run, textsIn } from '#engine';
import { RunLists } from '../operations/run-lists.js';
import type { Reading } from './reading.js';

const DEFAULT_HITS = 10;
/** Of a namespace's latest runs, this many are searched, open or closed. */
const LATEST_RUNS = 40;
const EXCERPT = { before: 80, length: 240 };

/** Only masked text is searched, so that no search can confirm a guess at what is sensitive. */
export async function search(reading: Reading, query: TraceSearch): Promise<TraceHit[]> {
  const { text, by = 'text', limit = DEFAULT_HITS } = query;
  if (by === 'vector')
    throw new Refusal('invalid-request', 'A search by vector needs MUSTER_EMBEDDINGS_URL.');
  const words = [...new Set(text.toLowerCase().split(/\s+/).filter(Boolean))];
  const hits: TraceHit[] = [];
  for (const id of await runsIn(reading, query)) {
    if (hits.length >= limit) break;
    hits.push(
      ...((await reading.open(id, (run) => hitsIn(run, reading.reach, words, limit - hits.length))) ?? []),
    );
  }
  return hits;
}

/** The task's own run first. */
async function runsIn({ space, reach }: Reading, { scope }: TraceSearch): Promise<Set<string>> {
  const own = [reach.run, ...reach.ancestors.toReversed()];
  if (scope !== 'runs') return new Set(own);
  if (reach.submitter === undefined)
    throw new Refusal('forbidden', `To search other runs, a task needs ${READ_RUNS_GRANT} among its grants.`);
  const latest = await new RunLists(space).list({ limit: LATEST_RUNS });
  return new Set([...own, ...latest.items.flatMap(({ id, sensitive }) => (sensitive ? [] : id))]);
}

/** Newest first. */
function hitsIn(run: Run, reach: Reach, words: string[], limit: number): TraceHit[] {
  const hits: TraceHit[] = [];
  for (const passage of [...passagesOf(run)].sort((a, b) => b.seq - a.seq)) {
    if (hits.length === limit) break;
    if (reasonToWithhold(reach, run, passage)) continue;
    const text = textOf(run, passage);
    const lower = text.toLowerCase();
    if (!words.every((word) => lower.includes(word))) continue;
    hits.push({ ...passage.source, excerpt: excerptOf(text, lower.indexOf(words[0] ?? '')) });
  }
  return hits;
}

const textOf = (run: Run, { valueThrough }: Passage): string =>
  [...textsIn(valueThrough(lensOf(run)))].filter((text) => text !== MASK).join(' · ');

function excerptOf(text: string, at: number): string {
  const start = Math.max(0, at - EXCERPT.before);
  const end = start + EXCERPT.length;
  return `${start > 0 ? '…' : ''}${text.slice(start, end).replace(/\p{Cs}/gu, '')}${end < text.length ? '…' : ''}`;
}
