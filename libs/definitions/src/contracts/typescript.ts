import { isObject, type ContractView, type Json } from '#contracts';
import { DESCRIPTION, isPresent, own, type Keywords, type Plain, type TypeName } from '../schemas/plain.js';
import { restate } from '../schemas/restate.js';
import { EVERY } from './field-path.js';
import { majorOf } from './versions.js';

type Typed = Pick<ContractView, 'name' | 'description' | 'input' | 'output' | 'deprecated'>;

const INDENT = '  ';

/** Line breaks, and what a terminal or an editor would obey. */
const UNSEEN = /[\p{Cc}\u2028-\u202e\u2066-\u2069]/gu;

const indented = (text: string): string => text.replace(/^/gm, INDENT);

const block = (members: string[]): string =>
  `{\n${members.map((member) => `${indented(member)}\n`).join('')}}`;

function literal(value: Json): string {
  if (Array.isArray(value)) return `[${value.map(literal).join(', ')}]`;
  if (isObject(value))
    return `{ ${Object.entries(value)
      .map(([key, member]) => `${literal(key)}: ${literal(member)}`)
      .join('; ')} }`;
  return JSON.stringify(value).replace(
    UNSEEN,
    (mark) => `\\u${mark.charCodeAt(0).toString(16).padStart(4, '0')}`,
  );
}

/** In a comment, text could otherwise end it, or be taken for a tag or a directive to the compiler. */
const inert = (text: string): string =>
  text.replace(UNSEEN, ' ').replaceAll('*/', '*\\/').replaceAll('@', '\\@');

const joined = (types: string[], operator: string): string =>
  types.length > 1 ? `(${types.join(` ${operator} `)})` : (types[0] ?? 'never');

const union = (types: string[]): string => joined([...new Set(types)], '|');

/** Those who write `properties` or `items` and no `type` mean an object or a list. */
function typesOf(schema: Keywords): TypeName[] | undefined {
  if (schema.type) return schema.type;
  if (schema.properties ?? schema.required ?? schema.additionalProperties) return ['object'];
  return (schema.items ?? schema.prefixItems) ? ['array'] : undefined;
}

/** Writes the types of one version. Each method takes the path of the field that it writes. */
class Writer {
  /** A declaration for each target of a `$ref`. */
  readonly aliases: string[] = [];

  constructor(private readonly contract: Typed) {}

  entry(): string {
    const sides = (['input', 'output'] as const).map((side) => {
      const { root, targets } = restate(this.contract[side] ?? true, side);
      for (const [$ref, target] of targets)
        this.aliases.push(`type ${this.aliasOf($ref)} = ${this.type(target, '')};`);
      return `${side}: ${this.type(root, side)};`;
    });
    return `${this.comment(this.contract.description)}${literal(this.contract.name)}: ${block(sides)};`;
  }

  /** With no path, for the whole version. */
  comment(description?: string, path?: string): string {
    const deprecation = this.contract.deprecated?.find(({ field }) => field === path);
    const tag =
      deprecation &&
      `@deprecated Its sunset is on ${inert(deprecation.sunset)}. ${inert(deprecation.note ?? '')}`;
    const text = [description && inert(description), tag].filter(Boolean).join(' ').trim();
    return text && `/** ${text} */\n`;
  }

  private aliasOf($ref: string): string {
    const { hostname, pathname } = new URL($ref);
    const words = `${this.contract.name}.${hostname.replace(/\..*/, '')}${pathname}`;
    return `$${words.replaceAll('-', '_').replace(/\W/g, '$')}`;
  }

  private type(schema: Plain, path: string): string {
    if (typeof schema === 'boolean') return schema ? 'unknown' : 'never';
    const itself =
      schema.enum?.map(literal) ?? typesOf(schema)?.map((name) => this.ofType(name, schema, path));
    const choices = [schema.anyOf, schema.oneOf].map((some) => some?.map((one) => this.type(one, path)));
    const parts = [
      ...[itself, ...choices].filter(isPresent).map(union),
      ...(schema.allOf ?? []).map((part) => this.type(part, path)),
      ...(schema.$ref === undefined ? [] : [this.aliasOf(schema.$ref)]),
    ];
    return parts.length > 0 ? joined(parts, '&') : 'unknown';
  }

  private ofType(name: TypeName, schema: Keywords, path: string): string {
    if (name === 'object') return this.object(schema, path);
    if (name === 'array') return this.list(schema, `${path}.${EVERY}`);
    return name === 'integer' ? 'number' : name;
  }

  private list({ prefixItems = [], items = true, minItems = 0 }: Keywords, path: string): string {
    const rest = `${this.type(items, path)}[]`;
    const first = prefixItems.map((item, at) => `${this.type(item, path)}${at < minItems ? '' : '?'}`);
    return first.length > 0 ? `[${[...first, ...(items ? [`...${rest}`] : [])].join(', ')}]` : rest;
  }

  /** An open object that lists fields gets no index signature, so that a misspelt one is an error. */
  private object(schema: Keywords, path: string): string {
    const { properties = {}, required = [], patternProperties, additionalProperties: others } = schema;
    const members = [...new Set([...Object.keys(properties), ...required])].map((key) => {
      const [member, field] = [own(properties, key) ?? true, `${path}.${key}`];
      const comment = this.comment(typeof member === 'object' ? member[DESCRIPTION] : undefined, field);
      const name = /^[A-Za-z_$][\w$]*$/.test(key) ? key : literal(key);
      return `${comment}${name}${required.includes(key) ? '' : '?'}: ${this.type(member, field)};`;
    });
    const isMixed = patternProperties !== undefined || members.length > 0;
    if (!isMixed) return `{ [key: string]: ${this.type(others ?? true, `${path}.${EVERY}`)} }`;
    return block(
      patternProperties || typeof others === 'object' ? [...members, '[key: string]: unknown;'] : members,
    );
  }
}

/** A TypeScript module with the types of these contracts, which come by name and then from the lowest version. */
export function typescriptFor(contracts: readonly Typed[]): string {
  const writers = contracts.map((contract) => ({ name: contract.name, writer: new Writer(contract) }));
  const entries = writers.map(({ writer }) => writer.entry());
  const highest = new Map(writers.map((one) => [majorOf(one.name), one]));
  const majors = Array.from(
    highest,
    ([major, { name, writer }]) => `${writer.comment()}${literal(major)}: Contracts[${literal(name)}];`,
  );
  const sections = [
    '// Written by `muster types`. Edits are lost when it runs again.',
    `export interface Contracts ${block([...entries, ...majors])}`,
    "export type Input<Name extends keyof Contracts> = Contracts[Name]['input'];",
    "export type Output<Name extends keyof Contracts> = Contracts[Name]['output'];",
    ...writers.flatMap(({ writer }) => writer.aliases),
  ];
  return `${sections.join('\n\n')}\n`;
}
