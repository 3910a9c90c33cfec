/**
 * Proves that every value of one schema fits another. The narrow schema is split into cases, which may
 * hold more than it does, and each case must meet every keyword of the wide one. So a proof is always
 * right, and some true statements have none.
 */
import type { Json } from '#contracts';
import { type Meter, OutOfWork } from '../meter.js';
import { admits, casesOf, memberOf, requiredIn, stated, type Case, type Kind } from '../schemas/cases.js';
import type { Keywords, Plain, PlainSchema } from '../schemas/plain.js';
import { restate } from '../schemas/restate.js';
import { Validators } from '../schemas/validators.js';
import { LISTS } from './lists.js';
import { LOGIC } from './logic.js';
import { OBJECTS } from './objects.js';
import { firstGap, may, type Gap, type Prover, type Rule } from './proof.js';
import { isSame } from './same.js';
import { numbers, strings } from './scalars.js';

/** Well within the stack, so that the verdict is the same on every replica. */
const MAX_DEPTH = 200;

/** How far down required members are followed to find that nothing can be in them, as for a union's tag. */
const MAX_TAG_DEPTH = 2;

const BY_KIND: Record<Kind, { noun: string; rules: Rule[] }> = {
  object: { noun: 'an object', rules: OBJECTS },
  array: { noun: 'a list', rules: LISTS },
  string: { noun: 'a string', rules: [strings] },
  integer: { noun: 'a whole number', rules: [numbers] },
  fraction: { noun: 'a fraction', rules: [numbers] },
  boolean: { noun: 'true or false', rules: [] },
  null: { noun: 'null', rules: [] },
};

class Subset implements Prover {
  private validators?: Validators;
  private depth = 0;
  private readonly ids = new Map<Plain, number>();
  /** Goals that are proven or under way, in order. A recursive schema may lean on its own goal, since values end. */
  private readonly trail: string[] = [];
  private readonly held = new Set<string>();

  constructor(
    private readonly schemas: PlainSchema[],
    readonly meter: Meter,
  ) {}

  below(key: string | number, narrow: readonly Plain[], wide: Plain): Gap | undefined {
    const goal = [wide, ...new Set(narrow)].map((schema) => this.idOf(schema)).join();
    this.meter.spend(20 + goal.length);
    if (wide === true || this.held.has(goal)) return undefined;
    const mark = this.trail.push(goal) - 1;
    this.held.add(goal);
    const gap = this.within(casesOf([...new Set(narrow)], this.meter), wide);
    // What was proven meanwhile may have leant on this goal.
    if (gap) for (const withdrawn of this.trail.splice(mark)) this.held.delete(withdrawn);
    return gap && { ...gap, path: [key, ...gap.path] };
  }

  within(cases: Case[], wide: Plain): Gap | undefined {
    if (wide === true) return undefined;
    if (++this.depth > MAX_DEPTH) throw new OutOfWork(`they nest deeper than the limit of ${MAX_DEPTH}`);
    const gap = firstGap(cases, (one) => {
      const found = wide ? this.gapIn(one, wide) : may('be present');
      return found && !this.isEmpty(one) ? found : undefined;
    });
    this.depth--;
    return gap;
  }

  isSame(a: unknown, b: unknown): boolean {
    return isSame(a, b, this.meter);
  }

  isEmpty(one: Case, depth = 0): boolean {
    if (one.values) return !one.values.some((value) => this.holds(one, value));
    if (one.kind === 'fraction') return stated(one, 'multipleOf').some(Number.isInteger);
    if (one.kind !== 'object' || depth === MAX_TAG_DEPTH) return false;
    return [...requiredIn(one)].some((key) =>
      casesOf(memberOf(one, key, this.meter), this.meter).every((member) => this.isEmpty(member, depth + 1)),
    );
  }

  fits(schema: Plain, value: Json): boolean {
    return (this.validators ??= new Validators(this.schemas, this.meter)).fits(schema, value);
  }

  private gapIn(one: Case, wide: Keywords): Gap | undefined {
    this.meter.spend(50 + 20 * one.schemas.length);
    if (one.schemas.some((schema) => this.isSame(schema, wide))) return undefined;
    if (one.values) {
      const stray = one.values.find((value) => !this.fits(wide, value) && this.holds(one, value));
      return stray === undefined ? undefined : may(`be ${JSON.stringify(stray).slice(0, 80)}`);
    }
    const { noun, rules } = BY_KIND[one.kind];
    if (!admits(wide, one.kind)) return may(`be ${noun}`);
    if (wide.enum) return may(`be other than ${JSON.stringify(wide.enum).slice(1, -1).slice(0, 80)}`);
    return firstGap([...rules, ...LOGIC], (rule) => rule(one, wide, this));
  }

  private holds({ schemas }: Case, value: Json): boolean {
    return schemas.every((schema) => this.fits(schema, value));
  }

  private idOf(schema: Plain): number {
    if (!this.ids.has(schema)) this.ids.set(schema, this.ids.size);
    return this.ids.get(schema) ?? 0;
  }
}

/** Undefined if all that fits `narrow` provably fits `wide`. Both are valid schemas. Throws `OutOfWork`. */
export function gapBetween(narrow: Json, wide: Json, meter: Meter): Gap | undefined {
  const [ours, theirs] = [restate(narrow, 'narrow'), restate(wide, 'wide')];
  meter.spend(100 * (ours.parts.length + theirs.parts.length));
  if (isSame(ours.root, theirs.root, meter)) return undefined;
  return new Subset([ours, theirs], meter).within(casesOf([ours.root], meter), theirs.root);
}
