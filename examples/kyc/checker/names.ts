import { distance } from 'fastest-levenshtein';

/** Names that are this alike are one. */
const SAME = 0.9;
/** Names that are no more alike than this have nothing to do with each other. */
const UNRELATED = 0.5;

/** Without case, accents, punctuation or the order of words. */
function plain(name: string): string {
  const words = name
    .normalize('NFKD')
    .replace(/\p{Mark}/gu, '')
    .toLowerCase()
    .match(/[\p{Letter}\d]+/gu);
  return words?.sort().join(' ') ?? '';
}

function likeness(one: string, other: string): number {
  const [a, b] = [plain(one), plain(other)];
  return 1 - distance(a, b) / Math.max(a.length, b.length, 1);
}

export const isSameName = (one: string, other: string): boolean => likeness(one, other) >= SAME;

/** The nearer a name comes to a listed one without being it, the less sure it is that it isn't listed. */
export function lookUp(name: string, list: string[]): { isListed: boolean; confidence: number } {
  const nearest = Math.max(0, ...list.map((listed) => likeness(name, listed)));
  const isListed = nearest >= SAME;
  const confidence = isListed ? nearest : Math.min(1, (SAME - nearest) / (SAME - UNRELATED));
  return { isListed, confidence: Math.round(confidence * 100) / 100 };
}
