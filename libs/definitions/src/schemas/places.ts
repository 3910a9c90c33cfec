import { didYouMean, isObject, type Json, type JsonObject, jsonPointer, quoted } from '#contracts';
import type { Path } from '../path.js';
import { draftOf, mapSubschemas, type Draft } from './drafts.js';
import { SchemaFlaw } from './flaw.js';

/** Stands in for the address of a schema that has no `$id`. Nothing is ever fetched. */
const NO_ADDRESS = 'schema://root/';

/** A schema with an `$id` of its own, against which the references within it are resolved. */
export interface Resource {
  uri: string;
  path: Path;
  anchors: Map<string, Place>;
  dynamicAnchors: Map<string, Place>;
}

/** A subschema as it was written, and where. */
export interface Place {
  schema: Json;
  path: Path;
  resource: Resource;
}

function locate(reference: string, base: string, path: Path): { uri: string; fragment: string } {
  try {
    const { href, hash } = new URL(reference || '#', base);
    return { uri: href.replace(/#.*/, ''), fragment: decodeURIComponent(hash.slice(1)) };
  } catch {
    throw new SchemaFlaw(`${quoted(reference)} is not a valid URI reference`, path);
  }
}

/** Every subschema of one schema, by each address that it has. Building it refuses unknown keywords. */
export class Places {
  readonly draft: Draft;
  private readonly byPointer = new Map<string, Place>();
  private readonly resources = new Map<string, Resource>();

  constructor(root: JsonObject) {
    this.draft = draftOf(root);
    this.add(root, [], this.addResource(NO_ADDRESS, []));
  }

  get all(): Place[] {
    return [...this.byPointer.values()];
  }

  at(path: Path): Place {
    const place = this.byPointer.get(jsonPointer(path));
    if (!place) throw new SchemaFlaw('it is not a schema', path);
    return place;
  }

  /** Where the reference under this keyword leads, and the fragment that it names. */
  resolve(from: Place, keyword: string, reference: string): { place: Place; fragment: string } {
    const path = [...from.path, keyword];
    const { uri, fragment } = locate(reference, from.resource.uri, path);
    const resource = this.resources.get(uri);
    const place =
      resource &&
      (resource.anchors.get(fragment) ??
        (/^(?:\/|$)/.test(fragment) ? this.byPointer.get(jsonPointer(resource.path) + fragment) : undefined));
    if (place) return { place, fragment };
    const cause = resource ? 'no subschema is there' : 'a $ref reaches only into its own schema';
    throw new SchemaFlaw(`can't resolve reference ${quoted(reference)}: ${cause}`, path);
  }

  private addResource(uri: string, path: Path): Resource {
    if (this.resources.has(uri)) throw new SchemaFlaw('another subschema has the same $id', [...path, '$id']);
    const resource = { uri, path, anchors: new Map(), dynamicAnchors: new Map() };
    this.resources.set(uri, resource);
    return resource;
  }

  private add(schema: Json, path: Path, outer: Resource): void {
    const place = { schema, path, resource: outer };
    this.byPointer.set(jsonPointer(path), place);
    if (!isObject(schema)) return;
    if (schema.$schema !== undefined && draftOf(schema, path) !== this.draft)
      throw new SchemaFlaw('one schema keeps to one draft', [...path, '$schema']);
    this.addNames(place, schema);
    for (const [keyword, value] of Object.entries(schema)) {
      const holds = this.draft.keywords.get(keyword);
      if (!holds && !keyword.startsWith('x-')) {
        const hint = didYouMean(keyword, this.draft.keywords.keys());
        throw new SchemaFlaw(`there is no keyword ${quoted(keyword)}.${hint}`, [...path, keyword]);
      }
      mapSubschemas(holds, value, (one, keys) => this.add(one, [...path, keyword, ...keys], place.resource));
    }
  }

  private addNames(place: Place, { $id, $anchor, $dynamicAnchor }: JsonObject): void {
    const { path } = place;
    // Draft-07 writes an anchor as the fragment of an `$id`.
    const { uri, fragment } = locate(typeof $id === 'string' ? $id : '', place.resource.uri, [
      ...path,
      '$id',
    ]);
    if (uri !== place.resource.uri) place.resource = this.addResource(uri, path);
    const { anchors, dynamicAnchors } = place.resource;
    for (const anchor of new Set([fragment, $anchor, $dynamicAnchor])) {
      if (typeof anchor !== 'string' || anchor === '') continue;
      if (anchors.has(anchor))
        throw new SchemaFlaw(`another subschema has the anchor ${quoted(anchor)}`, path);
      anchors.set(anchor, place);
    }
    if (typeof $dynamicAnchor === 'string') dynamicAnchors.set($dynamicAnchor, place);
  }
}
