import { MASK, READ_RUNS_GRANT, Refusal, type TraceHit, type TraceSearch } from '#contracts';
import { lensOf, type Passage, passagesOf, type Reach, reasonToWithhold, type Run, textsIn } from '#engine';
import { RunLists } from '../operations/run-lists.js';
import { wordsIn } from '../search/passages.js';
import { RunSearch, wordsAskedIn } from '../search/run-search.js';
import type { Reading } from './reading.js';

export const DEFAULT_HITS = 10;

/** Of a namespace's runs, so many of the latest are searched, and so many of the closed ones that have the words. */
const OTHER_RUNS = 40;
const EXCERPT = { before: 80, length: 240 };

/** Only masked text is searched, so that no search can confirm a guess at what is sensitive. */
export async function searchByText(reading: Reading, query: TraceSearch): Promise<TraceHit[]> {
  const { text, scope, limit = DEFAULT_HITS } = query;
  const words = wordsAskedIn(text);
  const hits: TraceHit[] = [];
  const searched = new Set<string>();
  const searchIn = async (ids: string[]): Promise<void> => {
    for (const id of ids) {
      if (hits.length === limit || searched.has(id)) continue;
      searched.add(id);
      hits.push(
        ...((await reading.open(id, (run) => hitsIn(run, reading.reach, words, limit - hits.length))) ?? []),
      );
    }
  };
  await searchIn(await nearbyRuns(reading, query));
  if (scope === 'runs' && hits.length < limit) {
    const { items } = await new RunSearch(reading.space).closedPage({ text, limit: OTHER_RUNS });
    await searchIn(items.map(({ id }) => id));
  }
  return hits;
}

/** The task's own run first. */
export async function nearbyRuns({ space, reach }: Reading, { scope }: TraceSearch): Promise<string[]> {
  const own = [reach.run, ...reach.ancestors.toReversed()];
  if (scope !== 'runs') return own;
  if (reach.submitter === undefined)
    throw new Refusal('forbidden', `To search other runs, a task needs ${READ_RUNS_GRANT} among its grants.`);
  const latest = await new RunLists(space).list({ limit: OTHER_RUNS });
  return [...new Set([...own, ...latest.items.map(({ id }) => id)])];
}

/** Newest first. */
export const readablePassages = (run: Run, reach: Reach): Passage[] =>
  [...passagesOf(run)]
    .filter((passage) => !reasonToWithhold(reach, run, passage))
    .sort((a, b) => b.seq - a.seq);

function hitsIn(run: Run, reach: Reach, words: string[], limit: number): TraceHit[] {
  const hits: TraceHit[] = [];
  for (const passage of readablePassages(run, reach)) {
    const text = textOf(run, passage);
    const own = new Set(wordsIn(text));
    if (words.every((word) => own.has(word)) && hits.push(hitOn(passage, text, words[0])) === limit) break;
  }
  return hits;
}

export const textOf = (run: Run, { valueThrough }: Passage): string =>
  [...textsIn(valueThrough(lensOf(run)))].filter((text) => text !== MASK).join(' · ');

export function hitOn({ source }: Passage, text: string, word = ''): TraceHit {
  const start = Math.max(0, text.toLowerCase().indexOf(word) - EXCERPT.before);
  const end = start + EXCERPT.length;
  const excerpt = text.slice(start, end).replace(/\p{Cs}/gu, '');
  return { ...source, excerpt: `${start > 0 ? '…' : ''}${excerpt}${end < text.length ? '…' : ''}` };
}
