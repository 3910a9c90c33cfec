import type { Archive, PendingPassage } from '#store';
import { type Embedder, TextRefused } from '../search/embedder.js';
import { hasTurn } from './archive.js';
import type { Beat, Patrol } from './patrol.js';

const EMBEDDED_TOGETHER = 64;
const MAX_BATCHES_PER_PASS = 10;
/** After a failure, and on a server with no pgvector. */
const REST_MS = 30_000;

/** Gives the archive's passages to the embeddings endpoint. Archiving never waits for it. */
export function embeddingsPatrol(beat: Beat, archive: Archive): Patrol {
  const { embedder } = beat.surroundings;
  const { vectors } = archive.namespace(beat.namespace);
  let restsUntilMs = 0;

  return {
    async runOnce(now) {
      if (!embedder || archive.isBlank || now < restsUntilMs) return 0;
      restsUntilMs = now + REST_MS;
      if (!(await archive.prepareVectors())) return 0;
      let embedded = 0;
      for (let batch = 0; batch < MAX_BATCHES_PER_PASS; batch++) {
        const passages = await vectors.pending(embedder.model, EMBEDDED_TOGETHER);
        if (passages.length === 0 || !(await hasTurn(beat, 'embeddings'))) break;
        await vectors.save(embedder.model, await embed(embedder, passages));
        embedded += passages.length;
      }
      restsUntilMs = 0;
      return embedded;
    },
  };
}

/** A text that the endpoint refuses goes without a vector, and holds up no other. */
async function embed(
  embedder: Embedder,
  passages: PendingPassage[],
): Promise<{ id: string; vector: number[] | undefined }[]> {
  try {
    const vectors = await embedder.embed(passages.map(({ text }) => text));
    return passages.map(({ id }, at) => ({ id, vector: vectors[at] }));
  } catch (error) {
    if (!(error instanceof TextRefused)) throw error;
    if (passages.length > 1) {
      const half = passages.length >> 1;
      return (await embed(embedder, passages.slice(0, half))).concat(
        await embed(embedder, passages.slice(half)),
      );
    }
    // Throws if it refuses any text at all, as for a model that it doesn't know.
    await embedder.embed(['muster']);
    return passages.map(({ id }) => ({ id, vector: undefined }));
  }
}
