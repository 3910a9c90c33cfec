import { LRUCache } from 'lru-cache';
import type { RE2JS } from 're2js';
import { messageOf, quoted } from '#contracts';
import type { Meter } from './meter.js';
import { re2js } from './on-first-use.js';

const MAX_PATTERN_LENGTH = 1000;

/** What RE2 is slow to compile: Unicode classes, and ranges beyond ASCII whose case it must fold. */
const UNICODE_CLASS = /\\p/gi;
const IGNORES_CASE = /\(\?[a-z]*i/i;
const WIDE_RANGE = /-(?:\\[xu]|[^ -~])/g;

const compiled = new LRUCache<string, RE2JS>({
  max: 256,
  maxSize: 500_000,
  sizeCalculation: (regex) => regex.programSize(),
});

export class BadPattern extends Error {}

const count = (text: string, what: RegExp): number => text.match(what)?.length ?? 0;

function compile(pattern: string): RE2JS {
  const { RE2JS } = re2js();
  try {
    return RE2JS.compile(RE2JS.translateRegExp(pattern));
  } catch (error) {
    const cause = messageOf(error).replace('error parsing regexp: ', '').slice(0, 200);
    throw new BadPattern(`the pattern ${quoted(pattern)} is not valid in RE2: ${cause}`);
  }
}

/** A meter pays for each pattern once, cached or not, so that the cache never changes a verdict. */
export function compilePattern(pattern: string, meter: Meter): RE2JS {
  if (pattern.length > MAX_PATTERN_LENGTH) {
    throw new BadPattern(`a pattern is longer than the limit of ${MAX_PATTERN_LENGTH} characters`);
  }
  const foldings = IGNORES_CASE.test(pattern) ? count(pattern, WIDE_RANGE) : 0;
  meter.spendOnce(`parse ${pattern}`, 1000 + count(pattern, UNICODE_CLASS) * 10_000 + foldings * 300_000);
  let regex = compiled.get(pattern);
  if (!regex) compiled.set(pattern, (regex = compile(pattern)));
  meter.spendOnce(`build ${pattern}`, regex.programSize() * 40);
  return regex;
}

/** Whether the pattern matches anywhere in the text. RE2 never backtracks: at worst it costs text × pattern. */
export function matches(text: string, pattern: string, meter: Meter): boolean {
  const regex = compilePattern(pattern, meter);
  meter.spend(20 + pattern.length + (text.length * regex.programSize()) / 2);
  return regex.test(text);
}
