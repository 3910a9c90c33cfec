// The parts of the surface that schemas/ and the chart describe.
import { readFileSync } from 'node:fs';
import { parse } from 'yaml';
import { isObject } from '#contracts';
import { inProject } from '../../../scripts/schemas/types.js';
import { type Area, areaOf, type Entry, type Field, objectOf, type Shape, shapeNamed } from './shape.js';

type Content = Record<string, { schema: Shape }>;
type Parameter = { $ref: string } | { name: string; in: string; required?: boolean; schema: Shape };

interface OpenApi {
  paths: Record<string, Record<string, Operation>>;
  components: { parameters: Record<string, Parameter>; schemas: Record<string, Shape> };
}

interface Operation {
  parameters: Parameter[];
  requestBody?: { required: boolean; content: Content };
  responses: Record<string, { content?: Content }>;
}

interface AsyncApi {
  channels: Record<string, { address: string; bindings?: object }>;
  components: {
    messages: Record<string, { headers?: Shape; payload: Shape }>;
    schemas: Record<string, Shape>;
  };
}

const PROSE = new Set(['description', 'title', 'examples', '$schema', '$comment']);
const MAPS_OF_NAMES = new Set(['properties', 'definitions', '$defs', 'schemas']);
const CHART = 'deploy/helm/muster';

/** A field that is itself named `description` stays. */
export function withoutProse(value: unknown, isOfNames = false): unknown {
  if (Array.isArray(value)) return value.map((item) => withoutProse(item));
  if (!isObject(value)) return value;
  const kept = Object.entries(value).filter(([key]) => isOfNames || !PROSE.has(key));
  return Object.fromEntries(
    kept.map(([key, part]) => [key, withoutProse(part, !isOfNames && MAPS_OF_NAMES.has(key))]),
  );
}

const readJson = (path: string): unknown => withoutProse(JSON.parse(readFileSync(inProject(path), 'utf8')));

const byMediaType = (content: Content = {}): Shape =>
  objectOf(Object.entries(content).map(([type, { schema }]) => [type, schema]));

export function routes(): Area {
  const { paths, components } = readJson('schemas/openapi.json') as OpenApi;

  function fieldsOf(parameter: Parameter | undefined): Field[] {
    if (!parameter) return [];
    if ('$ref' in parameter) return fieldsOf(components.parameters[parameter.$ref.replace(/.*\//, '')]);
    return parameter.in === 'path'
      ? []
      : [[`${parameter.in} ${parameter.name}`, parameter.schema, parameter.required]];
  }

  function entryOf({ parameters, requestBody: body, responses }: Operation): Entry {
    const sent: Field[] = body ? [['body', byMediaType(body.content), body.required]] : [];
    const answers = Object.entries(responses).filter(([status]) => status !== 'default');
    return {
      takes: objectOf([...parameters.flatMap(fieldsOf), ...sent]),
      gives: objectOf(answers.map(([status, { content }]) => [status, byMediaType(content)])),
    };
  }

  const entries = Object.entries(paths).flatMap(([path, methods]) =>
    Object.entries(methods).map(([method, operation]): [string, Entry] => [
      routeOf(method, path),
      entryOf(operation),
    ]),
  );
  return areaOf([...entries, ['a problem', { gives: { $ref: 'Problem' } }]], components.schemas);
}

/** What a path's parameters are called is no caller's concern. */
export const routeOf = (method: string, path: string): string =>
  `${method.toUpperCase()} ${path.replace(/\{\w+\}|:\w+/g, '*')}`;

export function wire(): Area {
  const { channels, components } = readJson('schemas/asyncapi.json') as AsyncApi;
  const fromAgents = ['replies', 'hello'];
  const messages = Object.entries(components.messages).map(
    ([name, { headers = {}, payload }]): [string, Entry] => {
      const message = objectOf([
        ['headers', headers],
        ['body', payload],
      ]);
      return [`message ${name}`, fromAgents.includes(name) ? { takes: message } : { gives: message }];
    },
  );
  const places = Object.entries(channels).map(([name, { address, bindings }]): [string, Entry] => [
    `channel ${name}`,
    { is: { address, ...bindings } },
  ]);
  return areaOf([...messages, ...places], components.schemas);
}

/** A kind of file that users write, by its JSON Schema. */
export function filesOf(schema: string): Area {
  const { definitions, ...file } = readJson(`schemas/${schema}`) as Shape;
  const shapes = definitions as Record<string, Shape>;
  // Any document may stand alone or in a list, and a fault in one is to be told once.
  return areaOf([['a document', { takes: shapes.document ?? file }]], shapes);
}

export function chart(): Area {
  const { definitions, ...schema } = readJson(`${CHART}/values.schema.json`) as Shape;
  const shapes = definitions as Area['shapes'];

  /** Helm checks the user's values with the chart's own merged in, so a key that has a default is asked of nobody. */
  function lessDefaults(given: Shape, defaults: unknown): Shape {
    const shape = given.$ref ? shapeNamed({ shapes }, given.$ref) : given;
    if (!isObject(defaults) || !shape.properties) return given;
    const fields = Object.entries(shape.properties).map(([key, field]): Field => [
      key,
      lessDefaults(field, defaults[key]),
      shape.required?.includes(key) && !(key in defaults),
    ]);
    return { ...shape, ...objectOf(fields) };
  }

  const defaults: unknown = parse(readFileSync(inProject(`${CHART}/values.yaml`), 'utf8'));
  return areaOf([['values', { takes: lessDefaults(schema, defaults) }]], shapes);
}
