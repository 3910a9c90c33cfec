import { isObject, type Json, MASK } from '#contracts';

/** A shorter value would be found in too many innocent texts. A longer one is known by its beginning. */
const SHORTEST = 4;
const LONGEST = 32;

/** Past this many, every text counts as quoting one. */
const MAX_SECRETS = 100_000;

const isText = (value: Json | undefined): value is string | number =>
  typeof value === 'string' || typeof value === 'number';

const fieldOf = (key: string, value: string | number): string => `${key}\0${value}`;

/** The strings and numbers within a value, as text. */
export function* textsIn(value: Json | undefined): Generator<string> {
  if (isText(value)) yield String(value);
  else if (typeof value === 'object' && value !== null)
    for (const member of Object.values(value)) yield* textsIn(member);
}

/** The marked values that a run has met. Finding them takes one pass over a text, however many there are. */
export class Secrets {
  private readonly all = new Set<string>();
  /** By its first characters, the lengths that a secret can have. */
  private readonly lengths = new Map<string, Set<number>>();
  /** One too short to be looked for, such as a card's security code, is known again under the same key. */
  private readonly shortFields = new Set<string>();

  learn(value: Json, key?: string): void {
    if (Array.isArray(value)) for (const item of value) this.learn(item);
    else if (isObject(value))
      for (const [name, member] of Object.entries(value)) this.learn(member ?? null, name);
    else if (isText(value)) this.learnText(String(value), key);
  }

  /** Those that a text quotes, in any case. */
  *in(original: string): Generator<string> {
    if (this.all.size > MAX_SECRETS) yield original;
    const text = this.all.size === 0 ? '' : original.toLowerCase();
    for (let at = 0; at + SHORTEST <= text.length; at++) {
      for (const length of this.lengths.get(text.slice(at, at + SHORTEST)) ?? []) {
        const candidate = text.slice(at, at + length);
        if (this.all.has(candidate)) yield candidate;
      }
    }
  }

  areIn(text: string): boolean {
    return this.in(text).next().done === false;
  }

  /** Masks each string and number that quotes one, and each object with a key that does. */
  maskIn(value: Json, key = ''): Json {
    if (isText(value))
      return this.areIn(String(value)) || this.shortFields.has(fieldOf(key, value)) ? MASK : value;
    if (Array.isArray(value)) return value.map((item) => this.maskIn(item));
    if (!isObject(value)) return value;
    const members = Object.entries(value);
    if (members.some(([name]) => this.areIn(name))) return MASK;
    return Object.fromEntries(members.map(([name, member]) => [name, this.maskIn(member ?? null, name)]));
  }

  private learnText(text: string, key: string | undefined): void {
    const secret = text.trim().slice(0, LONGEST).toLowerCase();
    if (secret.length < SHORTEST) {
      if (key && this.shortFields.size < MAX_SECRETS) this.shortFields.add(fieldOf(key, text));
    } else if (this.all.size <= MAX_SECRETS) {
      const start = secret.slice(0, SHORTEST);
      this.all.add(secret);
      this.lengths.set(start, (this.lengths.get(start) ?? new Set<number>()).add(secret.length));
    }
  }
}
