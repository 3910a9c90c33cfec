import type { NestFastifyApplication } from '@nestjs/platform-fastify';
import type { FastifyReply, FastifyRequest, RouteHandlerMethod } from 'fastify';
import type { Counter } from 'prom-client';
import type { Random } from '#clock';
import type { EdgeOptions } from '../http/edge.js';
import { Instruments } from '../metrics/instruments.js';

export interface ProtocolOptions extends EdgeOptions {
  random: Random;
  /** Without it, a card names the host that it was asked of. */
  publicUrl: string | undefined;
  hasPushes: boolean;
}

/** One request of A2A or MCP. */
export interface Exchange extends ProtocolOptions {
  request: FastifyRequest;
  reply: FastifyReply;
  requests: Counter<'protocol' | 'method' | 'outcome'>;
}

type Endpoint = (exchange: Exchange) => Promise<void>;

/** Serves the fleet by A2A and MCP. Each protocol's code and SDK are loaded by its first request. */
export function attachProtocols(app: NestFastifyApplication, options: ProtocolOptions): void {
  const fastify = app.getHttpAdapter().getInstance();
  const requests = new Instruments(options.registry).counter(
    'muster_protocol_requests_total',
    ['protocol', 'method', 'outcome'],
    'A2A and MCP requests, by method and by ok or the code of their refusal.',
  );
  function lazily(load: () => Promise<Endpoint>): RouteHandlerMethod {
    let loading: Promise<Endpoint> | undefined;
    return async (request, reply) => (await (loading ??= load()))({ ...options, requests, request, reply });
  }
  const card = lazily(async () => (await import('./a2a/card.js')).serveCard);
  const a2a = lazily(async () => (await import('./a2a/endpoint.js')).serveA2a);
  const mcp = lazily(async () => (await import('./mcp/endpoint.js')).serveMcp);

  for (const base of ['', '/a2a/:skill']) fastify.get(`${base}/.well-known/agent-card.json`, card);
  for (const url of ['/a2a', '/a2a/:skill']) fastify.post(url, a2a);
  fastify.route({ method: ['POST', 'GET', 'DELETE'], url: '/mcp', handler: mcp });
}
