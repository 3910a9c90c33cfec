import type { FastifyRequest } from 'fastify';
import type { Caller } from './caller.js';
import { routeName, ruleOf } from './route-rules.js';

/** Neither a blob's id, nor a token that is pasted where a name or an id belongs, may reach the record. */
const SECRET = /(?<=muster_[0-9a-f]{16}_)[0-9a-f]+|^[0-9a-f]{48}$/g;

const paramsOf = ({ params }: FastifyRequest): Record<string, string> => params as Record<string, string>;

export const callerOf = (request: FastifyRequest): Caller => request.getDecorator<Caller>('caller');

/** Undefined if no route matches. */
export const routeOf = ({ method, routeOptions: { url } }: FastifyRequest): string | undefined =>
  url === undefined ? undefined : routeName(method, url);

export const targetOf = (request: FastifyRequest): string | undefined =>
  Object.values(paramsOf(request)).join('/').replace(SECRET, '***') || undefined;

export function streamTokenIn(request: FastifyRequest): string | undefined {
  const { token } = request.query as Record<string, unknown>;
  const route = typeof token === 'string' ? routeOf(request) : undefined;
  return route !== undefined && ruleOf(route).takesStreamToken ? (token as string) : undefined;
}

export function runIn(request: FastifyRequest): string | undefined {
  const run = paramsOf(request).id ?? (request.query as Record<string, unknown>).run;
  return typeof run === 'string' ? run : undefined;
}
