import { deflateRawSync, inflateRawSync } from 'node:zlib';
import { LRUCache } from 'lru-cache';
import { Payload } from '#contracts';

/** Of the plans that are kept inflated, as text. */
const MAX_CACHED_CHARACTERS = 4 * 1024 * 1024;

/** Every run holds its plan, and many hold the same. So each is deflated once, and runs that are read share one copy. */
const deflated = new WeakMap<Payload, string>();
const inflated = new LRUCache<string, Payload>({
  maxSize: MAX_CACHED_CHARACTERS,
  sizeCalculation: ({ text }) => text.length,
});

export function deflatedPlan(plan: Payload): string {
  const text = deflated.get(plan) ?? deflateRawSync(plan.text).toString('base64url');
  deflated.set(plan, text);
  return text;
}

export function inflatedPlan(text: string): Payload {
  const known = inflated.get(text);
  if (known) return known;
  const plan = Payload.fromText(inflateRawSync(Buffer.from(text, 'base64url')).toString());
  inflated.set(text, plan);
  return plan;
}
