import { isObject, type Json, messageOf, Refusal } from '#contracts';

const TIMEOUT_MS = 30_000;
/** pgvector's limit. */
const MAX_DIMENSIONS = 16_000;
const ABOUT_THE_TEXT = new Set([400, 413, 422]);

export interface EmbedderSettings {
  /** Up to `/embeddings`, such as `https://api.openai.com/v1`. */
  url: string;
  model: string;
  key?: string | undefined;
}

/** The endpoint works, and won't take one of these texts. */
export class TextRefused extends Refusal {}

const complaint = (why: string): string => `The embeddings endpoint failed: ${why}`;

/** A client of an OpenAI-compatible embeddings endpoint. Give it masked text only. */
export class Embedder {
  readonly model: string;
  private readonly closing = new AbortController();

  constructor(private readonly settings: EmbedderSettings) {
    this.model = settings.model;
  }

  /** One vector for each text, in their order. Throws `embeddings-unavailable`. */
  async embed(input: string[]): Promise<number[][]> {
    try {
      return vectorsIn(await this.post(input), input.length);
    } catch (error) {
      if (error instanceof TextRefused) throw error;
      const cause = error instanceof Error ? (error.cause ?? error) : error;
      throw new Refusal('embeddings-unavailable', complaint(messageOf(cause)));
    }
  }

  /** Calls that are under way reject. */
  close(): void {
    this.closing.abort();
  }

  private async post(input: string[]): Promise<Json> {
    const { url, model, key } = this.settings;
    const response = await fetch(`${url}/embeddings`, {
      method: 'POST',
      headers: { 'content-type': 'application/json', ...(key && { authorization: `Bearer ${key}` }) },
      body: JSON.stringify({ model, input, encoding_format: 'float' }),
      redirect: 'error',
      signal: AbortSignal.any([this.closing.signal, AbortSignal.timeout(TIMEOUT_MS)]),
    });
    if (response.ok) return response.json() as Promise<Json>;
    // Its body can quote the key.
    await response.body?.cancel();
    const why = `It answered ${response.status}.`;
    throw ABOUT_THE_TEXT.has(response.status)
      ? new TextRefused('embeddings-unavailable', complaint(why))
      : new Error(why);
  }
}

const isVector = (value: unknown): value is number[] =>
  Array.isArray(value) &&
  value.length > 0 &&
  value.length <= MAX_DIMENSIONS &&
  value.every((part) => typeof part === 'number' && Number.isFinite(Math.fround(part)));

function vectorsIn(body: Json, count: number): number[][] {
  const items = isObject(body) && Array.isArray(body.data) ? body.data.filter(isObject) : [];
  const byIndex = new Map(items.map(({ index, embedding }, at) => [index ?? at, embedding]));
  const vectors: unknown[] = Array.from({ length: count }, (_, at) => byIndex.get(at));
  if (vectors.every(isVector)) return vectors;
  throw new Error(`Its answer does not hold ${count} embeddings.`);
}
