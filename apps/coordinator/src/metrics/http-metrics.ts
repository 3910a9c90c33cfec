import type { ServerResponse } from 'node:http';
import type { Registry } from 'prom-client';
import { DENIAL_CAUSES } from '#contracts';
import { instrumentsOf, seconds } from '#service';
import type { Holds } from '../http/holds.js';

/** As nginx counts a client that left before its answer. */
const CLIENT_LEFT = 499;
const REQUEST_SECONDS = [0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 300, 3600];

/** Node's parser knows a fixed set of methods, so that label is bounded too. */
const BY_ROUTE = { method: 'as-seen', route: 'as-seen' } as const;

export type AnswerCounter = (
  template: string | undefined,
  response: ServerResponse,
  durationMs: number,
) => void;

export function answerCounter(registry: Registry, holds: Holds[]): AnswerCounter {
  const make = instrumentsOf(registry);
  const requests = make.counter(
    'muster_http_requests_total',
    { ...BY_ROUTE, status: 'as-seen' },
    'API requests. The route is a template such as `/v1/runs/:id`, or `unmatched`. 499 means that the client left.',
  );
  const durations = make.histogram(
    'muster_http_request_duration_seconds',
    BY_ROUTE,
    'From a request to the end of its answer, waits and streams included.',
    REQUEST_SECONDS,
  );
  const held = make.gauge(
    'muster_http_held_requests',
    { kind: ['wait', 'stream', 'transfer'] },
    'Waits, streams and transfers of blobs that this coordinator has open.',
  );
  make.beforeScrape(() => {
    for (const { kind, count } of holds) held.set({ kind }, count);
  });

  return (template, response, durationMs) => {
    const { method = '' } = response.req;
    const route = template ?? 'unmatched';
    requests.inc({ method, route, status: response.headersSent ? response.statusCode : CLIENT_LEFT });
    durations.observe({ method, route }, seconds(durationMs));
  };
}

export type DenialCounter = ReturnType<typeof denialCounter>;

export const denialCounter = (registry: Registry) =>
  instrumentsOf(registry).counter(
    'muster_api_denials_total',
    { cause: DENIAL_CAUSES },
    'Requests, and items of batches, that were refused for who made them.',
  );

export type ProtocolCounter = ReturnType<typeof protocolCounter>;

export const protocolCounter = (registry: Registry) =>
  instrumentsOf(registry).counter(
    'muster_protocol_requests_total',
    { protocol: ['a2a', 'mcp'], method: 'as-seen', outcome: 'as-seen' },
    'A2A and MCP requests. The outcome is `ok`, or the code of the refusal.',
  );
