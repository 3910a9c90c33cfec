import { execFileSync } from 'node:child_process';
import { tuneHeap } from './heap.js';

function flagsSet(given: string[]): string[] {
  const flags: string[] = [];
  tuneHeap(given, (flag) => flags.push(flag));
  return flags;
}

test('this Node knows the flags', () => {
  expect(execFileSync(process.execPath, [...flagsSet([]), '-p', '1']).toString()).toBe('1\n');
});

test("the operator's own flags win", () => {
  expect(flagsSet(['--heap_growing_percent=30'])).toEqual(['--no-allocation-site-pretenuring']);
  expect(flagsSet(['--allocation-site-pretenuring'])).toEqual(['--heap-growing-percent=150']);
});
