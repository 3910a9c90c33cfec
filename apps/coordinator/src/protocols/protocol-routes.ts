import type { NestFastifyApplication } from '@nestjs/platform-fastify';
import type { FastifyReply, FastifyRequest, RouteHandlerMethod } from 'fastify';
import type { Random } from '#clock';
import type { EdgeOptions } from '../http/edge.js';
import { type ProtocolCounter, protocolCounter } from '../metrics/http-metrics.js';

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
  requests: ProtocolCounter;
}

type Endpoint = (exchange: Exchange) => Promise<void>;

/** Serves the fleet by A2A and MCP. Each protocol's code and SDK are loaded by its first request. */
export function attachProtocols(app: NestFastifyApplication, options: ProtocolOptions): void {
  const fastify = app.getHttpAdapter().getInstance();
  const requests = protocolCounter(options.registry);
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
