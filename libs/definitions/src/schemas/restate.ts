import { isObject, type Json, type JsonObject } from '#contracts';
import { orderOrCycle } from '../order.js';
import { assertsFormats, mapSubschemas } from './drafts.js';
import { SchemaFlaw } from './flaw.js';
import { Places, type Place } from './places.js';
import { closureOf, DESCRIPTION, inPlaceOf, TARGET } from './plain.js';
import type { Keywords, Plain, PlainSchema, TypeName } from './plain.js';

/** A subschema is restated once for each way that references reach it, so this is above the limit on what is written. */
const MAX_PARTS = 4000;

/** For each dynamic anchor, the outermost subschema on the way here that bears it. */
type Bindings = ReadonlyMap<string, Place>;

/** The keywords that are said another way in the plain form. */
interface Written extends Omit<Keywords, 'type' | 'items'> {
  type?: TypeName | TypeName[];
  nullable?: Json;
  const?: Json;
  items?: Plain | Plain[];
  additionalItems?: Plain;
  dependencies?: Record<string, Plain | string[]>;
  $dynamicRef?: string;
}

function inPlainWords(written: Written): Keywords {
  const {
    type,
    nullable,
    const: only,
    items,
    additionalItems,
    dependencies,
    $ref,
    $dynamicRef,
    ...kept
  } = written;
  const plain: Keywords = kept;
  const also: Keywords[] = [];
  if (type !== undefined)
    plain.type = [...new Set([type, nullable === true ? ['null' as const] : []].flat())];
  if (only !== undefined && plain.enum) also.push({ enum: [only] });
  else if (only !== undefined) plain.enum = [only];
  if (Array.isArray(items)) plain.prefixItems = items;
  const rest = Array.isArray(items) ? additionalItems : items;
  if (rest !== undefined) plain.items = rest;
  for (const [name, need] of Object.entries(dependencies ?? {}))
    also.push(
      Array.isArray(need) ? { dependentRequired: { [name]: need } } : { dependentSchemas: { [name]: need } },
    );
  if (also.length > 0) plain.allOf = [...(plain.allOf ?? []), ...also];
  return plain;
}

class Restatement {
  private readonly places: Places;
  private readonly hasFormats: boolean;
  private readonly parts: Keywords[] = [];
  private readonly wanted = new Map<string, { $ref: string; place: Place; bindings: Bindings }>();

  constructor(
    source: JsonObject,
    private readonly label: string,
  ) {
    this.places = new Places(source);
    this.hasFormats = assertsFormats(source);
  }

  whole(): PlainSchema {
    const root = this.restate(this.places.at([]), new Map());
    const targets = new Map<string, Plain>();
    // Restating one target may add more, and the loop meets those too.
    for (const { $ref, place, bindings } of this.wanted.values())
      targets.set($ref, this.restate(place, bindings));
    refuseCircles(targets);
    for (const part of this.parts) if (part.$ref !== undefined) part[TARGET] = targets.get(part.$ref);
    return { root, targets, parts: this.parts };
  }

  private restate(place: Place, outer: Bindings): Plain {
    const { schema, path, resource } = place;
    if (typeof schema === 'boolean') return schema;
    if (!isObject(schema)) throw new SchemaFlaw('a schema is a map', path);
    const bindings =
      resource.dynamicAnchors.size > 0 ? new Map([...resource.dynamicAnchors, ...outer]) : outer;
    const written = this.constraintsOf(place, schema, bindings);
    const plain = this.keep(inPlainWords(written));
    if (written.nullable !== undefined && (typeof written.nullable !== 'boolean' || !written.type))
      throw new SchemaFlaw('"nullable" is true or false, and stands beside a "type"', [...path, 'nullable']);
    if (!this.hasFormats) delete plain.format;
    if (typeof schema.description === 'string') plain[DESCRIPTION] = schema.description;
    if (written.$ref !== undefined)
      plain.$ref = this.refer(this.places.resolve(place, '$ref', written.$ref).place, bindings);
    if (written.$dynamicRef !== undefined) {
      const { place: first, fragment } = this.places.resolve(place, '$dynamicRef', written.$dynamicRef);
      const target = (first.resource.dynamicAnchors.has(fragment) && bindings.get(fragment)) || first;
      plain.allOf = [...(plain.allOf ?? []), this.keep({ $ref: this.refer(target, bindings) })];
    }
    return plain;
  }

  /** The keywords that constrain a value, with their subschemas restated. */
  private constraintsOf({ path }: Place, schema: JsonObject, bindings: Bindings): Written {
    const { name, keywords } = this.places.draft;
    // In draft-07, a `$ref` takes the place of all that stands beside it.
    const isReplaced = name === 'draft-07' && schema.$ref !== undefined;
    const entries = Object.entries(isReplaced ? { $ref: schema.$ref ?? null } : schema).flatMap(
      ([keyword, value]) => {
        const holds = keywords.get(keyword) ?? 'note';
        if (holds === 'note' || keyword === '$defs' || keyword === 'definitions') return [];
        const restated = mapSubschemas(holds, value, (_one, keys) =>
          this.restate(this.places.at([...path, keyword, ...keys]), bindings),
        );
        return [[keyword, restated] as const];
      },
    );
    return Object.fromEntries(entries);
  }

  private keep(part: Keywords): Keywords {
    if (this.parts.push(part) > MAX_PARTS)
      throw new SchemaFlaw(`its references unfold into more than the limit of ${MAX_PARTS} parts`);
    return part;
  }

  private refer(place: Place, bindings: Bindings): string {
    const key = JSON.stringify([place.path, [...bindings.values()].map(({ path }) => path)]);
    const wanted = this.wanted.get(key) ?? {
      $ref: `https://${this.label}.invalid/${this.wanted.size}`,
      place,
      bindings,
    };
    this.wanted.set(key, wanted);
    return wanted.$ref;
  }
}

/** References may go round only by way of an item or a member, since a value has finitely many of those. */
function refuseCircles(targets: ReadonlyMap<string, Plain>): void {
  const { cycle } = orderOrCycle(targets.keys(), (name) =>
    closureOf(targets.get(name) ?? true, inPlaceOf).flatMap(({ $ref }) => $ref ?? []),
  );
  if (cycle) throw new SchemaFlaw('the schema refers to itself without end');
}

/** Throws a `SchemaFlaw`. Schemas that are to share a `Validators` need labels that differ. */
export function restate(source: Json, label = 'schema'): PlainSchema {
  if (typeof source === 'boolean') return { root: source, targets: new Map(), parts: [] };
  if (!isObject(source)) throw new SchemaFlaw('a schema is a map');
  return new Restatement(source, label).whole();
}
