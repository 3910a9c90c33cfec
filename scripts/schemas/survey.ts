import type { Json, JsonObject, Mistake } from '#contracts';
import { formatPath, type Path } from '../../libs/definitions/src/path.js';
import type { Schema } from './types.js';

/** Reads one document as the product does, and gives its mistakes. */
export type Compiler = (document: Json) => Promise<Mistake[]>;

/** A place in a document, and how to make a document that has a given value there. */
interface Place {
  path: Path;
  around: (value: Json) => Json;
}

/** Unlike any real key, so that no "did you mean" takes the place of the list of keys. */
const STRANGER = 'zzzzzzzzzzzzzzzz';
const SAMPLES = {
  boolean: [true, false],
  number: [1, 0.5],
  string: ['a', '30s', '${{ input }}', 'all', '1MiB'],
} satisfies Record<string, Json[]>;

const inside = ({ path, around }: Place, key: string, beside: JsonObject = {}): Place => ({
  path: [...path, key],
  around: (value) => around({ ...beside, [key]: value }),
});
const firstItem = ({ path, around }: Place): Place => ({
  path: [...path, 0],
  around: (value) => around([value]),
});
const wordsIn = (expected: string): string[] | undefined =>
  /^one of ([\w.-]+(?:, [\w.-]+)*)$/.exec(expected)?.[1]?.split(', ');

/**
 * Writes the JSON Schema of what a compiler takes, by giving it wrong documents and reading its complaints: it
 * lists a map's keys, and says what it expected of a value. So a new kind or key needs no second declaration.
 *
 * It errs on the side of allowing. Rules between keys, and the forms of strings, are left to the compiler.
 */
export class Survey {
  private readonly definitions: Record<string, Schema> = {};
  private readonly namesByKeys = new Map<string, string>();

  constructor(private readonly compile: Compiler) {}

  async ofFiles(title: string): Promise<Schema> {
    const [complaint] = await this.compile({});
    const kinds = /The kinds are (.*)\.$/.exec(complaint?.message ?? '')?.[1]?.split(', ');
    if (!kinds) throw new Error(`The compiler did not list its kinds: ${complaint?.message}`);
    const byKind: Schema[] = [];
    for (const kind of kinds) {
      const around = (value: Json): Json => ({ ...(value as JsonObject), kind });
      const isKind = { properties: { kind: { const: kind } }, required: ['kind'] };
      // oxlint-disable-next-line unicorn/no-thenable
      byKind.push({ if: isKind, then: await this.ofMap({ path: [], around }, kind) });
    }
    const document = {
      type: 'object',
      properties: { kind: { enum: kinds } },
      required: ['kind'],
      allOf: byKind,
    };
    const one = { $ref: '#/definitions/document' };
    return {
      $schema: 'http://json-schema.org/draft-07/schema#',
      title,
      anyOf: [one, { type: 'array', items: { anyOf: [one, { type: 'null' }] } }, { type: 'null' }],
      definitions: { document, ...this.definitions },
    };
  }

  private async ofValue(place: Place): Promise<Schema> {
    const expected = await this.expectedInPlaceOf(null, place);
    if (expected === undefined) return {};
    const forms: Schema[] = [];
    for (const [type, samples] of Object.entries(SAMPLES)) {
      const nearer = await this.getsPast(expected, samples, place);
      if (nearer) forms.push(scalar(type, nearer));
    }
    if (await this.getsPast(expected, [[null], [null, null], ['a', 'b']], place))
      forms.push({ type: 'array', items: await this.ofValue(firstItem(place)) });
    if (await this.getsPast(expected, [{ [STRANGER]: null }], place)) forms.push(await this.ofMap(place));
    // No sample fits, so it wants a number in some range, or a string of some form.
    if (forms.length === 0)
      forms.push(scalar(/^a (whole )?number/.test(expected) ? 'number' : 'string', expected));
    const [only] = forms;
    if (only?.$ref && forms.length === 1) return only;
    const description = `${expected.charAt(0).toUpperCase()}${expected.slice(1)}.`;
    return { description, ...(forms.length === 1 ? only : { anyOf: forms }) };
  }

  private async ofMap(place: Place, kind?: string): Promise<Schema> {
    const { keys } = await this.keysBeside({}, place);
    if (keys.length === 0)
      return { type: 'object', additionalProperties: await this.ofValue(inside(place, 'member')) };
    const { settings, required } = await this.explore(place);
    const signature = JSON.stringify([kind, [...settings.keys()], required]);
    let name = this.namesByKeys.get(signature);
    if (name === undefined) {
      const wanted =
        kind ??
        place.path
          .slice(-2)
          .filter((key) => key !== 0)
          .join('.');
      name = wanted;
      for (let count = 2; name in this.definitions; count++) name = `${wanted}${count}`;
      this.namesByKeys.set(signature, name);
      const properties: Record<string, Schema> = {};
      this.definitions[name] = { type: 'object', properties, required, additionalProperties: false };
      for (const [key, besides] of settings)
        properties[key] = kind && key === 'kind' ? { const: kind } : await this.ofKey(place, key, besides);
    }
    return { $ref: `#/definitions/${name}` };
  }

  /** A key may be known only so that it can be refused, except beside some other. */
  private async ofKey(place: Place, key: string, besides: JsonObject[]): Promise<Schema> {
    for (const beside of besides) {
      const schema = await this.ofValue(inside(place, key, beside));
      if (Object.keys(schema).length > 0) return schema;
    }
    return {};
  }

  /** Some keys are known only beside another, or beside one of its words. Gives, for each key, those settings. */
  private async explore(place: Place) {
    const settings = new Map<string, JsonObject[]>();
    let required: string[] | undefined;
    const toTry: JsonObject[] = [{}];
    for (const beside of toTry) {
      const { keys, missing } = await this.keysBeside(beside, place);
      required = (required ?? missing).filter((key) => missing.includes(key) || key in beside);
      for (const key of keys) {
        if (!settings.has(key)) {
          const words = wordsIn((await this.expectedInPlaceOf(null, inside(place, key, beside))) ?? '');
          toTry.push(...(words ?? [null]).map((word) => ({ ...beside, [key]: word })));
        }
        settings.set(key, [...(settings.get(key) ?? []), beside]);
      }
    }
    return { settings, required };
  }

  private async keysBeside(beside: JsonObject, place: Place): Promise<{ keys: string[]; missing: string[] }> {
    const mistakes = await this.compile(place.around({ [STRANGER]: null, ...beside }));
    const found = (path: Path, pattern: RegExp): string[] =>
      messagesAt(path, mistakes).flatMap((message) => pattern.exec(message)?.[1] ?? []);
    return {
      keys: found([...place.path, STRANGER], /The keys here are (.*)\.$/).flatMap((list) => list.split(', ')),
      missing: found(place.path, /^The key "(.*)" is missing/),
    };
  }

  /** Whether the type of these samples is right: one draws another complaint than null did, or none. Gives the nearest words. */
  private async getsPast(expected: string, samples: Json[], place: Place): Promise<string | undefined> {
    for (const sample of samples) {
      const complaint = await this.expectedInPlaceOf(sample, place);
      if (complaint !== expected) return complaint ?? expected;
    }
    return undefined;
  }

  /** Undefined if it has no complaint about this value's type or form. */
  private async expectedInPlaceOf(value: Json, { path, around }: Place): Promise<string | undefined> {
    const messages = messagesAt(path, await this.compile(around(value)));
    return messages.map((message) => /^Expected (.*?)(, found .*)?\.$/.exec(message)?.[1]).find(Boolean);
  }
}

const messagesAt = (path: Path, mistakes: Mistake[]): string[] =>
  mistakes.filter((mistake) => (mistake.path ?? '') === formatPath(path)).map(({ message }) => message);

function scalar(type: string, expected: string): Schema {
  const words = wordsIn(expected);
  if (type === 'string' && words) return { enum: words };
  const [, whole, from, to] = /^a (whole )?number from (\S+) to (\S+)$/.exec(expected) ?? [];
  if (type !== 'number' || from === undefined) return { type };
  const maximum = Number.isFinite(Number(to)) ? Number(to) : undefined;
  return { type: whole ? 'integer' : 'number', minimum: Number(from), maximum };
}
