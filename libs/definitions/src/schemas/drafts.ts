import { Ajv } from 'ajv';
import { Ajv2020 } from 'ajv/dist/2020.js';
import { isObject, type Json, type JsonObject } from '#contracts';
import { pathOfPointer, type Path } from '../path.js';
import { SchemaFlaw } from './flaw.js';

/** At a schema's root: whether a string that is not in its `format` is refused. */
export const ASSERT_FORMAT = 'x-assert-format';

/** What a keyword holds: a subschema or a list of them, a map of them, a plain value, or nothing that constrains. */
type Holds = 'schemas' | 'map' | 'value' | 'note';

export interface Draft {
  name: '2020-12' | 'draft-07';
  uri: RegExp;
  keywords: ReadonlyMap<string, Holds>;
  Meta: typeof Ajv;
  /** It only ever checks schemas, so its unbounded cache stays empty. */
  meta?: Ajv;
}

const holding = (holds: Holds, keywords: string) =>
  keywords.split(/\s+/).map((keyword) => [keyword, holds] as const);

const SHARED = [
  ...holding(
    'schemas',
    'allOf anyOf oneOf not if then else items contains additionalProperties propertyNames',
  ),
  ...holding('map', 'properties patternProperties dependencies $defs definitions'),
  ...holding(
    'value',
    `type enum minimum maximum exclusiveMinimum exclusiveMaximum multipleOf minLength maxLength pattern format
     minItems maxItems uniqueItems required minProperties maxProperties const nullable $ref`,
  ),
  ...holding(
    'note',
    `$schema $id $anchor $comment title description default examples deprecated readOnly writeOnly
     contentEncoding contentMediaType contentSchema`,
  ),
];

const DRAFTS: Draft[] = [
  {
    name: '2020-12',
    uri: /^https?:\/\/json-schema\.org\/draft\/2020-12\/schema#?$/,
    Meta: Ajv2020,
    keywords: new Map([
      ...SHARED,
      ...holding('schemas', 'prefixItems unevaluatedItems unevaluatedProperties'),
      ...holding('map', 'dependentSchemas'),
      ...holding('value', 'minContains maxContains dependentRequired $dynamicRef'),
      ...holding('note', '$dynamicAnchor'),
    ]),
  },
  {
    name: 'draft-07',
    uri: /^https?:\/\/json-schema\.org\/draft-07\/schema#?$/,
    Meta: Ajv,
    keywords: new Map([...SHARED, ...holding('schemas', 'additionalItems')]),
  },
];

export function draftOf({ $schema: uri }: JsonObject, path: Path = []): Draft {
  const draft = DRAFTS.find((one) => uri === undefined || (typeof uri === 'string' && one.uri.test(uri)));
  if (!draft)
    throw new SchemaFlaw('only the drafts 2020-12 and draft-07 are supported', [...path, '$schema']);
  return draft;
}

/** 2020-12 makes `format` a mere note, unless it is asked for. */
export const assertsFormats = (schema: JsonObject): boolean =>
  (schema[ASSERT_FORMAT] ?? draftOf(schema).name === 'draft-07') === true;

export function checkAgainstDraft(source: JsonObject): void {
  const { $schema, ...schema } = source;
  if (typeof (schema[ASSERT_FORMAT] ?? false) !== 'boolean')
    throw new SchemaFlaw('it must be true or false', [ASSERT_FORMAT]);
  const draft = draftOf(source);
  const meta = (draft.meta ??= new draft.Meta({ logger: false }));
  if (meta.validateSchema(schema) === true) return;
  const { instancePath = '', message = 'is not valid', params = {} } = meta.errors?.[0] ?? {};
  const { allowedValues } = params as { allowedValues?: string[] };
  const choices = allowedValues ? `: ${allowedValues.join(', ')}` : '';
  throw new SchemaFlaw(`it ${message}${choices}`, pathOfPointer(instancePath, schema));
}

/** What a keyword holds, with `change` made to each subschema in it. */
export function mapSubschemas(
  holds: Holds | undefined,
  value: Json,
  change: (subschema: Json, keys: Path) => unknown,
): unknown {
  if (holds === 'schemas')
    return Array.isArray(value) ? value.map((one, at) => change(one, [at])) : change(value, []);
  if (holds !== 'map' || !isObject(value)) return value;
  // A list is one of `dependencies`, which names properties.
  return Object.fromEntries(
    Object.entries(value).map(([name, one]) => [name, Array.isArray(one) ? one : change(one, [name])]),
  );
}
