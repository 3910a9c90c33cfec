import { LRUCache } from 'lru-cache';
import { MAX_SEARCH_TEXT_LENGTH, type Passage, Refusal, type RunQuery, sha256 } from '#contracts';
import { storedTrace, unfold } from '../archive/stored-trace.js';
import type { Space } from '../commit/space.js';
import { unlessUnreadable } from '../logs/unreadable.js';
import type { Embedder } from './embedder.js';
import { passagesOf, wordsOf } from './passages.js';
import { facetsOf, RunSearch, wordsAskedIn } from './run-search.js';

const MAX_RUNS = 50;
const LIMIT = { default: 10, max: 100 };

/** Of named runs, the newest passages are embedded as they are asked for. */
const ON_DEMAND = { passages: 256, together: 64, cachedNumbers: 2_000_000 };

export interface PassageQuery {
  text: string;
  /** `text` gives those that have all the words, newest first. `vector` gives the nearest. */
  by?: 'text' | 'vector' | undefined;
  /** These runs, open or closed, or else the closed runs that match. */
  scope: { runs: string[] } | Pick<RunQuery, 'workflow' | 'agent' | 'labels'>;
  limit?: number | undefined;
}

/** By the hash of the text, so that an agent's every search doesn't pay for the whole trace again. */
const caches = new WeakMap<Embedder, LRUCache<string, number[]>>();

/** Finds pieces of traces' masked text. It checks no authority: the caller chooses a scope that is allowed. */
export class PassageSearch {
  constructor(private readonly space: Space) {}

  async search({ text, by = 'text', scope, limit = LIMIT.default }: PassageQuery): Promise<Passage[]> {
    if (text.length > MAX_SEARCH_TEXT_LENGTH)
      throw new Refusal('limit-exceeded', `A search has at most ${MAX_SEARCH_TEXT_LENGTH} characters.`);
    if ('runs' in scope && scope.runs.length > MAX_RUNS)
      throw new Refusal('limit-exceeded', `A search names at most ${MAX_RUNS} runs.`);
    const most = Math.min(limit, LIMIT.max);
    const words = wordsAskedIn(text);
    if (by === 'vector') return this.byVector(text, scope, most);

    const found: Passage[] = [];
    for (const run of 'runs' in scope ? scope.runs : await this.runsWith(text, scope)) {
      for (const passage of await this.newestOf(run)) {
        const own = wordsOf([passage]);
        if (words.every((word) => own.has(word)) && found.push(passage) === most) return found;
      }
    }
    return found;
  }

  private async runsWith(text: string, scope: RunQuery): Promise<string[]> {
    const { items } = await new RunSearch(this.space).closedPage({ ...scope, text, limit: MAX_RUNS });
    return items.map(({ id }) => id);
  }

  private async byVector(text: string, scope: PassageQuery['scope'], limit: number): Promise<Passage[]> {
    const { embedder, archive } = this.space.commons.surroundings;
    if (!embedder) throw new Refusal('invalid-request', 'A search by vector needs MUSTER_EMBEDDINGS_URL.');
    if ('runs' in scope) return (await this.nearestIn(scope.runs, text, embedder)).slice(0, limit);
    if (archive?.isBlank) return [];
    if (!archive || !(await archive.prepareVectors()))
      throw new Refusal('invalid-request', 'A search by vector across runs needs an archive with pgvector.');
    const [vector = []] = await embedder.embed([text]);
    return archive.namespace(this.space.name).vectors.nearest(embedder.model, vector, facetsOf(scope), limit);
  }

  private async nearestIn(runs: string[], text: string, embedder: Embedder): Promise<Passage[]> {
    const passages: Passage[] = [];
    for (const run of runs)
      if (passages.length < ON_DEMAND.passages) passages.push(...(await this.newestOf(run)));
    passages.splice(ON_DEMAND.passages);
    const [wanted = [], ...vectors] = await embedOnce(embedder, [text, ...passages.map((one) => one.text)]);
    return passages
      .map((passage, at) => ({ ...passage, similarity: cosine(wanted, vectors[at] ?? []) }))
      .sort((a, b) => b.similarity - a.similarity);
  }

  private async newestOf(run: string): Promise<Passage[]> {
    const trace = await storedTrace(this.space.store, run);
    const { keys, logger } = this.space.commons.surroundings;
    const whole = trace && (await unlessUnreadable(unfold(trace, keys), logger));
    return whole ? passagesOf(whole).reverse() : [];
  }
}

async function embedOnce(embedder: Embedder, texts: string[]): Promise<(number[] | undefined)[]> {
  const cache =
    caches.get(embedder) ??
    new LRUCache<string, number[]>({
      maxSize: ON_DEMAND.cachedNumbers,
      sizeCalculation: (one) => one.length + 32,
    });
  caches.set(embedder, cache);
  const known = new Map(texts.map((text) => [text, cache.get(sha256(text))]));
  const unknown = [...known.keys()].filter((text) => !known.get(text));
  while (unknown.length > 0) {
    const batch = unknown.splice(0, ON_DEMAND.together);
    const vectors = await embedder.embed(batch);
    batch.forEach((text, at) => {
      known.set(text, vectors[at]);
      cache.set(sha256(text), vectors[at]);
    });
  }
  return texts.map((text) => known.get(text));
}

function cosine(a: number[], b: number[]): number {
  const dot = (left: number[], right: number[]): number =>
    left.reduce((sum, part, at) => sum + part * (right[at] ?? 0), 0);
  return dot(a, b) / Math.sqrt(dot(a, a) * dot(b, b)) || 0;
}
