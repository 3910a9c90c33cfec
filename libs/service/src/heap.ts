import { setFlagsFromString } from 'node:v8';

const FLAGS = [
  // By default the heap grows to four times what is live before it is collected.
  '--heap-growing-percent=150',
  // A batch outlives a young collection or two. V8 takes that for a long life, and would put later ones straight
  // into the old generation, where they keep all that they point to from being collected.
  '--no-allocation-site-pretenuring',
];

/** Sets the garbage collector for a busy service. A flag that Node was started with is left as it is. */
export function tuneHeap(given: string[] = process.execArgv, set = setFlagsFromString): void {
  const nameOf = (flag: string): string => flag.replace(/^--(no-?)?|=.*$/g, '').replaceAll('_', '-');
  for (const flag of FLAGS) if (!given.map(nameOf).includes(nameOf(flag))) set(flag);
}
