import { useSyncExternalStore } from 'react';
import { span } from './format.js';

let now = Date.now();
const tickers = new Set<() => void>();
setInterval(() => {
  now = Date.now();
  for (const tick of tickers) tick();
}, 1000);

function everySecond(tick: () => void): () => void {
  tickers.add(tick);
  return () => tickers.delete(tick);
}

export const useNow = (): number => useSyncExternalStore(everySecond, () => now);

function distanceTo(atMs: number): string {
  const ms = Math.abs(now - atMs);
  if (ms < 10_000) return 'just now';
  const words = span(ms).replace(/\.\d/, '');
  return atMs < now ? `${words} ago` : `in ${words}`;
}

export function When({ at }: { at: string }) {
  const words = useSyncExternalStore(everySecond, () => distanceTo(Date.parse(at)));
  return (
    <time dateTime={at} title={new Date(at).toLocaleString()}>
      {words}
    </time>
  );
}
