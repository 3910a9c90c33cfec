import type { Json, JsonObject } from '#contracts';
import { isObject } from '#contracts/is-object';
import { pointerPart } from '#contracts/json-pointer';
import { readJson } from '../../ui/index.js';

const MAX_DEPTH = 4;
const MAX_FIELDS = 50;

/** One part of a form. What a form can't say plainly, such as a list or a union, is a field of JSON. */
export type InputField = {
  /** A JSON Pointer, and the name of its control. */
  pointer: string;
  name: string;
  isRequired: boolean;
  schema: JsonObject;
} & (
  | { kind: 'text' | 'number' | 'json' }
  | { kind: 'choice'; options: Json[] }
  | { kind: 'group'; fields: InputField[] }
);

/** What has been typed, by pointer. A choice is held as its JSON. */
export type Entries = Partial<Record<string, string>>;

export function fieldOf(
  given: Json | undefined,
  name = 'Value',
  pointer = '',
  isRequired = true,
): InputField {
  const schema = isObject(given) ? given : {};
  const base = { pointer, name, isRequired, schema };
  const { type, properties = {}, required } = schema;
  if (Array.isArray(schema.enum)) return { ...base, kind: 'choice', options: schema.enum };
  if (type === 'boolean') return { ...base, kind: 'choice', options: [true, false] };
  if (type === 'string') return { ...base, kind: 'text' };
  if (type === 'number' || type === 'integer') return { ...base, kind: 'number' };
  const isPlain = type === 'object' && !['oneOf', 'anyOf', 'allOf', '$ref'].some((word) => word in schema);
  if (!isPlain || !isObject(properties) || pointer.split('/').length > MAX_DEPTH)
    return { ...base, kind: 'json' };
  const needed = Array.isArray(required) ? required.filter((key) => typeof key === 'string') : [];
  const keys = [...new Set([...needed, ...Object.keys(properties)])];
  if (keys.length === 0 || keys.length > MAX_FIELDS) return { ...base, kind: 'json' };
  const fields = keys.map((key) =>
    fieldOf(
      // A field that is only named as required may hold anything, and most hold a text.
      Object.hasOwn(properties, key) ? properties[key] : { type: 'string' },
      key,
      pointer + pointerPart(key),
      isRequired && needed.includes(key),
    ),
  );
  return { ...base, kind: 'group', fields };
}

/** What is left empty is left out. Throws for JSON that can't be read. */
export function valueOf(field: InputField, entries: Entries): Json | undefined {
  if (field.kind === 'group') {
    const members = field.fields.flatMap((member) => {
      const value = valueOf(member, entries);
      return value === undefined ? [] : [[member.name, value] as const];
    });
    return members.length > 0 || field.isRequired ? Object.fromEntries(members) : undefined;
  }
  const text = entries[field.pointer];
  if (!text) return undefined;
  if (field.kind === 'text') return text;
  return readJson(field.kind === 'number' ? String(Number(text)) : text, field.name);
}

/** Undefined if the form has no place for some of the value. */
export function entriesOf(field: InputField, value: Json | undefined): Entries | undefined {
  if (value === undefined) return {};
  if (field.kind === 'group') {
    if (!isObject(value)) return undefined;
    const parts = Object.entries(value).map(([key, member]) => {
      const place = field.fields.find(({ name }) => name === key);
      return place && entriesOf(place, member);
    });
    const isLost = parts.includes(undefined) || (parts.length === 0 && !field.isRequired);
    return isLost ? undefined : Object.fromEntries(parts.flatMap((part) => Object.entries(part ?? {})));
  }
  if (field.kind === 'text')
    return typeof value === 'string' && value ? { [field.pointer]: value } : undefined;
  if (field.kind === 'json') return { [field.pointer]: JSON.stringify(value, null, 2) };
  const text = JSON.stringify(value);
  const fits =
    field.kind === 'choice'
      ? field.options.some((one) => JSON.stringify(one) === text)
      : typeof value === 'number';
  return fits ? { [field.pointer]: text } : undefined;
}

export const defaultsOf = (field: InputField): Entries =>
  field.kind === 'group'
    ? Object.fromEntries(field.fields.flatMap((member) => Object.entries(defaultsOf(member))))
    : (entriesOf(field, field.schema.default) ?? {});
