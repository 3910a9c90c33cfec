// Judges whether one surface only adds to another. What Muster takes may widen. What it gives may gain fields,
// and values of an enumeration, which programs are told to allow for. Nothing may go.
import { isDeepStrictEqual as isSame } from 'node:util';
import { Cases, nameOf } from './cases.js';
import type { Area, Entry, Shape, Side, Surface } from './shape.js';

/** The path leads from the shape that was compared to the fault. */
type Break = [path: string[], fault: string];

const SIDES = ['takes', 'gives', 'names'] as const;
const OPPOSITE = { takes: 'gives', gives: 'takes', names: 'names' } as const;
const LOWER_BOUNDS = ['minimum', 'exclusiveMinimum', 'minLength', 'minItems', 'minProperties'];
const UPPER_BOUNDS = ['maximum', 'exclusiveMaximum', 'maxLength', 'maxItems', 'maxProperties'];
const JUDGED = new Set([
  ...[
    'type',
    'enum',
    'properties',
    'required',
    'additionalProperties',
    'patternProperties',
    'items',
    'takes',
    'gives',
  ],
  'isMusters',
  ...LOWER_BOUNDS,
  ...UPPER_BOUNDS,
]);
const ANYTHING: Shape = {};

/** Each way in which `now` could break a program that was written against `then`, with its place. */
export function breaksBetween(then: Surface, now: Surface): string[] {
  return Object.entries(then).flatMap(([name, area]) => {
    const current = now[name] ?? { entries: {} };
    const judge = new Judge(area, current);
    return Object.entries(area.entries).flatMap(([place, entry]) =>
      judge
        .entry(entry, current.entries[place])
        .map(([path, fault]) => `${name}: ${[place, ...path].join(' > ')} ${fault}`),
    );
  });
}

const under = (key: string, breaks: Break[]): Break[] =>
  breaks.map(([path, fault]) => [[key, ...path], fault]);
const faultIf = (isFault: boolean, fault: string): Break[] => (isFault ? [[[], fault]] : []);
const isAnything = (shape: Shape): boolean => Object.keys(shape).length === 0;

/** Whether all of one case could be of the other's type. */
const isWithin = (narrow: Shape, wide: Shape): boolean =>
  wide.type === undefined ||
  narrow.type === wide.type ||
  (narrow.type === 'integer' && wide.type === 'number');

class Judge {
  private readonly then: Cases;
  private readonly now: Cases;
  /** A pair that is under way counts as sound, so that recursive shapes end. */
  private readonly verdicts = new Map<Shape, Map<Shape, Partial<Record<Side, Break[]>>>>();

  constructor(then: Area, now: Area) {
    this.then = new Cases(then);
    this.now = new Cases(now);
  }

  entry(then: Entry, now: Entry | undefined): Break[] {
    if (!now) return [[[], 'is gone']];
    return [
      ...faultIf(
        !isSame(then.is, now.is),
        `was ${JSON.stringify(then.is)}, and is ${JSON.stringify(now.is)}`,
      ),
      ...SIDES.flatMap((side) => (then[side] ? this.shape(then[side], now[side] ?? ANYTHING, side) : [])),
    ];
  }

  private shape(then: Shape, now: Shape, side: Side): Break[] {
    const [old, current] = [this.then.of(then), this.now.of(now)];
    if (side === 'takes' ? current.some(isAnything) : old.some(isAnything)) return [];
    if (current.some(isAnything)) return faultIf(side === 'gives', 'can now be any value');
    const strangers = current.filter((one) => !old.some((other) => isWithin(one, other)));
    return [
      ...old.flatMap((one) => this.succession(one, current, side, old.length > 1)),
      ...(side === 'gives' ? strangers : []).map((one): Break => [[], `can now be ${nameOf(one)}`]),
    ];
  }

  /** Some case must carry the old one on. If none does, the faults are those of the nearest. */
  private succession(old: Shape, cases: Shape[], side: Side, isOfUnion: boolean): Break[] {
    const tags = isOfUnion ? this.then.tagsOf(old) : [];
    const heirs = cases.filter((one) => {
      if (!isWithin(old, one) && (side === 'takes' || !isWithin(one, old))) return false;
      if (one.enum) return old.enum ? isSame(old.enum, one.enum) : side === 'gives';
      const others = this.now.tagsOf(one);
      return tags.length === 0 || others.length === 0 || tags.some((tag) => others.includes(tag));
    });
    const [nearest] = heirs.map((heir) => this.pair(old, heir, side)).sort((a, b) => a.length - b.length);
    const label = tags[0] && `{ ${tags[0]} }`;
    if (!nearest) return [[[], `can no longer be ${label ?? nameOf(old)}`]];
    return label ? under(label, nearest) : nearest;
  }

  private pair(then: Shape, now: Shape, side: Side): Break[] {
    if (side === 'takes' && then.isMusters) return this.pair(then, now, 'gives');
    const ofThen = this.verdicts.get(then) ?? new Map<Shape, Partial<Record<Side, Break[]>>>();
    const verdict = ofThen.get(now) ?? {};
    this.verdicts.set(then, ofThen.set(now, verdict));
    if (!verdict[side]) {
      verdict[side] = [];
      verdict[side] = [
        ...this.fields(then, now, side),
        ...this.parts(then, now, side),
        ...rules(then, now, side),
      ];
    }
    return verdict[side];
  }

  private fields(then: Shape, now: Shape, side: Side): Break[] {
    const [before = [], after = []] = [then.required, now.required];
    const kept = Object.entries(then.properties ?? {}).flatMap(([key, field]) => {
      const heir = Object.hasOwn(now.properties ?? {}, key) ? now.properties?.[key] : undefined;
      if (!heir) return under(key, [[[], 'is gone']]);
      const isUnsure = side === 'gives' && before.includes(key) && !after.includes(key);
      return under(key, [...faultIf(isUnsure, 'can now be absent'), ...this.shape(field, heir, side)]);
    });
    const demanded = side === 'takes' ? after.filter((key) => !before.includes(key)) : [];
    return [...kept, ...demanded.map((key): Break => [[key], 'is now required'])];
  }

  private parts(then: Shape, now: Shape, side: Side): Break[] {
    const part = (label: string, old: Shape | undefined, heir: Shape | undefined, whose: Side) =>
      old || heir ? under(label, this.shape(old ?? ANYTHING, heir ?? ANYTHING, whose)) : [];
    const [old, heir] = [then.additionalProperties, now.additionalProperties];
    const rest = (given: typeof old) => (typeof given === 'object' ? given : undefined);
    return [
      ...part('[]', then.items, now.items, side),
      ...(old === false ? [] : part('*', rest(old), rest(heir), side)),
      ...faultIf(side === 'takes' && heir === false && old !== false, 'no longer takes other keys'),
      ...Object.entries(then.patternProperties ?? {}).flatMap(([pattern, member]) =>
        now.patternProperties?.[pattern]
          ? part('*', member, now.patternProperties[pattern], side)
          : faultIf(true, `no longer has keys that match ${pattern}`),
      ),
      ...part('(…)', then.takes, now.takes, OPPOSITE[side]),
      ...part('result', then.gives, now.gives, side),
    ];
  }
}

/** A keyword that the judge doesn't know may be dropped from what is taken. Any other change of one is a break. */
function rules(then: Shape, now: Shape, side: Side): Break[] {
  const isTighter = (key: string, sign: number): boolean =>
    side === 'takes' && key in now && (!(key in then) || sign * (Number(now[key]) - Number(then[key])) > 0);
  const others = [...new Set(Object.keys({ ...then, ...now }))].filter((key) => !JUDGED.has(key));
  return [
    ...LOWER_BOUNDS.filter((key) => isTighter(key, 1)),
    ...UPPER_BOUNDS.filter((key) => isTighter(key, -1)),
    ...others.filter((key) => !isSame(then[key], now[key]) && (side !== 'takes' || key in now)),
  ].map((key) => [[], `has the ${key} ${JSON.stringify(now[key])}, which was ${JSON.stringify(then[key])}`]);
}
