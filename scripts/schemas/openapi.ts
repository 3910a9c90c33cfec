import { STATUS_CODES } from 'node:http';
import ts from 'typescript';
import { ROUTE_RULES, type RouteRule } from '../../apps/coordinator/src/access/route-rules.js';
import { findHandlers, type Handler } from './handlers.js';
import { alternativesOf, type Schema, Types } from './types.js';

type Content = Record<string, { schema: Schema }>;

const TEXT = { schema: { type: 'string' } };
const text = (description: string) => ({ schema: { type: 'string', description } });
const FILE = { 'application/octet-stream': { schema: { type: 'string', format: 'binary' } } };

/** Bodies and answers that are no typed JSON, by what a handler uses to read or write them. */
const BODIES: Record<string, Content> = {
  'call.json': { 'application/json': { schema: {} } },
  'call.lines': { 'application/x-ndjson': text('One JSON item on each line.') },
  'call.sources': {
    'application/yaml': text('Documents, as /v1/schemas/definitions.json describes them.'),
    'application/json': { schema: { type: ['object', 'array'], items: { type: 'object' } } },
  },
  receiveBlob: FILE,
};
const ANSWERS: Record<string, Content> = {
  'call.stream': { 'text/event-stream': text("Each event's data is JSON, and its id is that item's seq.") },
  'call.answerEach': {
    'application/x-ndjson': text('A line for each item, in the order in which they end.'),
  },
  sendBlob: FILE,
};

const header = (name: string, description: string) => ({ name, in: 'header', description, ...TEXT });
const HEADERS = {
  namespace: header('Muster-Namespace', 'Default: `default`.'),
  reason: header('Muster-Reason', 'Why, for the record of an action whose body has no `reason`.'),
  idempotencyKey: header('Idempotency-Key', 'Up to 255 characters that make the call safe to repeat.'),
  traceId: header('traceparent', 'The run joins this W3C trace.'),
  stream: header('Last-Event-ID', 'Resumes a stream after this `seq`.'),
};

export function openApi(program: ts.Program, version: string): Schema {
  const types = new Types(program);
  const problem = { 'application/problem+json': { schema: types.schemaOf(types.exported('Problem')) } };
  const handlers = findHandlers(program);
  const paths: Record<string, Schema> = {};
  for (const [route, rule] of Object.entries(ROUTE_RULES)) {
    const [method = '', path = ''] = route.split(' ');
    // A2A and MCP have specifications of their own.
    if (!path.startsWith('/v1/')) continue;
    const handler = handlers.get(route);
    if (!rule || !handler) throw new Error(`No controller has a method for ${route}.`);
    (paths[path.replace(/:(\w+)/g, '{$1}')] ??= {})[method.toLowerCase()] = operation(
      types,
      path,
      rule,
      handler,
    );
  }
  return {
    openapi: '3.1.0',
    info: {
      title: 'Muster',
      version,
      description: "A coordinator's HTTP API. Durations read like `30s`, and times are RFC 3339.",
    },
    servers: [{ url: '/' }],
    security: [{ token: [] }],
    paths,
    components: {
      securitySchemes: { token: { type: 'http', scheme: 'bearer' } },
      parameters: HEADERS,
      responses: { problem: { description: 'A refusal or a failure. Act on `code`.', content: problem } },
      schemas: types.named,
    },
  };
}

function operation(types: Types, path: string, rule: RouteRule, handler: Handler): Schema {
  const { controller, name, symbol } = handler;
  const words = (camelCase: string): string => camelCase.replace(/\B[A-Z]/g, ' $&').toLowerCase();
  return {
    operationId: `${words(controller).replaceAll(' ', '-')}.${name}`,
    tags: [words(controller)],
    summary: `${controller}: ${words(name)}`,
    description: [types.describe(symbol).description, whoMay(rule)].filter(Boolean).join(' '),
    ...(rule.role === 'open' && { security: [{}, { token: [] }] }),
    parameters: parameters(types, path, rule, handler),
    requestBody: requestBody(types, handler),
    responses: { ...answers(types, handler), default: { $ref: '#/components/responses/problem' } },
  };
}

function whoMay({ role, own, isFleetWide, action }: RouteRule): string {
  const needs =
    { open: 'no API token', none: 'a valid token', any: 'any role' }[role as string] ?? `the role ${role}`;
  const rest = [
    own && 'A submitter may call it for its own run.',
    isFleetWide && 'The caller must reach all namespaces.',
    action && `It is recorded as \`${action}\`.`,
  ];
  return [`It needs ${needs}.`, ...rest].filter(Boolean).join(' ');
}

function parameters(types: Types, path: string, rule: RouteRule, { query, uses }: Handler): Schema[] {
  const inPath = Array.from(path.matchAll(/:(\w+)/g), ([, name]) => ({
    name,
    in: 'path',
    required: true,
    ...TEXT,
  }));
  const { properties, required } = types.objectOf(query ?? types.checker.getUnknownType());
  const inQuery = Object.entries<Schema>(properties).map(([name, { description, ...schema }]) => ({
    name,
    in: 'query',
    description,
    required: required.includes(name) || undefined,
    schema,
  }));
  const byRule: Record<string, boolean> = { namespace: rule.role !== 'open', reason: 'action' in rule };
  const inHeaders = Object.keys(HEADERS).filter((name) => byRule[name] ?? uses.has(`call.${name}`));
  return [...inPath, ...inQuery, ...inHeaders.map((name) => ({ $ref: `#/components/parameters/${name}` }))];
}

const contentFor = (uses: Set<string>, table: Record<string, Content>): Content =>
  Object.fromEntries(
    [...uses].flatMap((use) => (Object.hasOwn(table, use) ? Object.entries(table[use] ?? {}) : [])),
  );

function requestBody(types: Types, { body, uses }: Handler): Schema | undefined {
  const content = contentFor(uses, BODIES);
  if (!body)
    return Object.keys(content).length > 0 ? { required: !uses.has('call.json'), content } : undefined;
  const required = types.objectOf(body).required.length > 0;
  return { required, content: { 'application/json': { schema: types.schemaOf(body) } } };
}

function answers(types: Types, { answer, statuses, uses, mediaTypes }: Handler): Schema {
  const content = contentFor(uses, ANSWERS);
  // These write the response by themselves, so Nest's status for the method does not apply.
  const isByItself = Object.keys(content).length > 0;
  const alternatives = alternativesOf(answer);
  const inJson = alternatives.filter(({ flags }) => !(flags & ts.TypeFlags.StringLike));
  if (inJson.length > 0) content['application/json'] = { schema: types.anyOf(inJson) };
  if (inJson.length < alternatives.length)
    for (const mediaType of mediaTypes.size > 0 ? mediaTypes : ['text/plain']) content[mediaType] = TEXT;
  const described = (status: number) => ({
    description: STATUS_CODES[status],
    content: Object.keys(content).length > 0 ? content : undefined,
  });
  return Object.fromEntries((isByItself ? [200] : statuses).map((status) => [status, described(status)]));
}
