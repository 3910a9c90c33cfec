import type { Json, JsonObject } from '#contracts';
import { isObject } from '#contracts/is-object';

/** One line of a schema's description. */
export interface SchemaField {
  /** As a contract's `sensitive` spells it, with `*` for every item or key. Empty for the whole value. */
  path: string[];
  /** Unlike the path, it tells the alternatives of a choice apart. */
  key: string;
  label: string;
  depth: number;
  type: string;
  isRequired: boolean;
  rules: string[];
  description?: string | undefined;
}

export const MAX_FIELDS = 500;

const TYPES: Record<string, string | undefined> = {
  string: 'text',
  integer: 'whole number',
  boolean: 'true or false',
  array: 'list',
};

const RULES: Record<string, (value: string) => string> = {
  const: (value) => `always ${value}`,
  minimum: (value) => `at least ${value}`,
  exclusiveMinimum: (value) => `above ${value}`,
  maximum: (value) => `at most ${value}`,
  exclusiveMaximum: (value) => `below ${value}`,
  multipleOf: (value) => `a multiple of ${value}`,
  minLength: (value) => `length at least ${value}`,
  maxLength: (value) => `length at most ${value}`,
  minItems: (value) => `${value} or more items`,
  maxItems: (value) => `${value} or fewer items`,
  minProperties: (value) => `${value} or more fields`,
  maxProperties: (value) => `${value} or fewer fields`,
  format: (value) => `format ${value}`,
};

/** Keywords that bind a value and that no short phrase puts right. A line that has one says so. */
const UNTOLD =
  `not if contains propertyNames patternProperties dependencies dependentRequired dependentSchemas
  unevaluatedItems unevaluatedProperties additionalItems $dynamicRef`.split(/\s+/);

const listIn = (value: Json | undefined): Json[] => (Array.isArray(value) ? value : []);
const present = (value: Json | undefined): Json[] => (value === undefined ? [] : [value]);

/** Follows a JSON Pointer. An anchor gives undefined. */
function resolve(root: Json, ref: string): Json | undefined {
  const [start, ...keys] = ref.split('/');
  if (start !== '#') return undefined;
  return keys
    .map((key) => decodeURIComponent(key).replaceAll('~1', '/').replaceAll('~0', '~'))
    .reduce<Json | undefined>((at, key) => (isObject(at) ? at[key] : listIn(at)[Number(key)]), root);
}

/** All that must hold of one value: its schemas, with those that they name by `$ref` and `allOf`. */
function partsOf(root: Json, schemas: Json[]): Json[] {
  const parts = new Set(schemas);
  for (const part of parts) {
    if (!isObject(part)) continue;
    const named = typeof part.$ref === 'string' ? present(resolve(root, part.$ref)) : [];
    for (const more of [...named, ...listIn(part.allOf)]) parts.add(more);
  }
  return [...parts];
}

const choicesIn = (part: JsonObject): Json[] => listIn(part.oneOf ?? part.anyOf);

function typeOf(parts: JsonObject[]): string {
  const typed = parts.find(({ type }) => type !== undefined);
  if (!typed) {
    if (parts.some((part) => choicesIn(part).length > 0)) return 'one of these';
    return parts.some((part) => 'enum' in part || 'const' in part) ? 'fixed value' : 'anything';
  }
  const names = [typed.type, typed.nullable === true && 'null']
    .flat()
    .filter((name) => typeof name === 'string');
  return names.map((name) => TYPES[name] ?? name).join(' or ');
}

function rulesOf(root: Json, part: JsonObject): string[] {
  const isUntold =
    UNTOLD.some((keyword) => keyword in part) ||
    ('oneOf' in part && 'anyOf' in part) ||
    (typeof part.$ref === 'string' && resolve(root, part.$ref) === undefined);
  return [
    'enum' in part &&
      `one of ${listIn(part.enum)
        .map((value) => JSON.stringify(value))
        .join(', ')}`,
    ...Object.entries(RULES).map(
      ([keyword, phrase]) => keyword in part && phrase(JSON.stringify(part[keyword])),
    ),
    typeof part.pattern === 'string' && `matches ${part.pattern}`,
    part.uniqueItems === true && 'no item twice',
    part.additionalProperties === false && 'no other fields',
    isUntold && 'more rules in the JSON Schema',
  ].filter((rule) => rule !== false);
}

interface Member {
  label: string;
  /** What it adds to the path. An alternative adds nothing. */
  step?: string;
  schemas: Json[];
  isRequired?: boolean;
}

function membersOf(parts: JsonObject[]): Member[] {
  const required = new Set(
    parts.flatMap((part) => listIn(part.required)).filter((name) => typeof name === 'string'),
  );
  const named = new Map<string, Json[]>();
  for (const [name, schema] of parts.flatMap(({ properties }) =>
    isObject(properties) ? Object.entries(properties) : [],
  ))
    named.set(name, [...(named.get(name) ?? []), schema]);
  for (const name of required) if (!named.has(name)) named.set(name, []);
  const tuple = parts.flatMap((part) => listIn(part.prefixItems ?? part.items));
  const every = (keyword: string, label: string): Member[] => {
    const schemas = parts.map((part) => part[keyword]).filter(isObject);
    return schemas.length > 0 ? [{ label, step: '*', schemas }] : [];
  };
  return [
    ...Array.from(named, ([name, schemas]) => ({
      label: name,
      step: name,
      schemas,
      isRequired: required.has(name),
    })),
    ...every('additionalProperties', named.size > 0 ? 'each other field' : 'each field'),
    ...tuple.map((schema, at) => ({ label: `item ${at + 1}`, step: String(at), schemas: [schema] })),
    ...every('items', tuple.length > 0 ? 'each further item' : 'each item'),
    ...parts.flatMap(choicesIn).map((schema, at) => ({ label: `choice ${at + 1}`, schemas: [schema] })),
  ];
}

/** A schema in words: the whole value, then each of its fields, depth first. It stops at `MAX_FIELDS`. */
export function fieldsOf(root: Json, name: string): SchemaField[] {
  const fields: SchemaField[] = [];
  const enclosing: { label: string; parts: JsonObject[] }[] = [];
  function describe({ label, schemas, isRequired = false }: Member, path: string[], key: string): void {
    if (fields.length >= MAX_FIELDS) return;
    const all = partsOf(root, schemas);
    const parts = all.filter(isObject);
    const members = membersOf(parts);
    const again = enclosing.find((outer) =>
      outer.parts.some((part) => parts.includes(part) && membersOf([part]).length > 0),
    );
    fields.push({
      path,
      key,
      label,
      depth: enclosing.length,
      type: all.includes(false) ? 'not allowed' : typeOf(parts),
      isRequired,
      rules: again ? [`shaped like ${again.label}`] : parts.flatMap((part) => rulesOf(root, part)),
      description: parts.map(({ description }) => description).find((text) => typeof text === 'string'),
    });
    if (again) return;
    enclosing.push({ label, parts });
    for (const member of members) {
      const { step } = member;
      describe(
        member,
        step === undefined ? path : [...path, step],
        key + JSON.stringify([step, member.label]),
      );
    }
    enclosing.pop();
  }
  describe({ label: name, schemas: [root] }, [], '');
  return fields;
}
