import 'reflect-metadata';
import type { AddressInfo } from 'node:net';
import type { DynamicModule, Type } from '@nestjs/common';
import { NestFactory } from '@nestjs/core';
import { FastifyAdapter, type NestFastifyApplication } from '@nestjs/platform-fastify';
import type { Registry } from 'prom-client';
import { type Clock, systemClock } from '#clock';
import { type Health, type Logger, messageOf } from '#contracts';
import type { BusTransport } from './bus-transport.js';
import { tuneHeap } from './heap.js';
import { nestLogger } from './logger.js';
import { metricsOf } from './metrics.js';
import { checkReadiness, type Checks } from './readiness.js';
import type { Settings } from './settings/read-settings.js';

export interface ServiceOptions {
  name: string;
  module: Type | DynamicModule;
  settings: Pick<Settings, 'host' | 'port' | 'shutdownGraceMs'> & { warnings?: string[] };
  logger: Logger;
  registry: Registry;
  checks: Checks;
  /** Is given the module's `@EventPattern` handlers before any lifecycle hook runs. */
  transport?: BusTransport;
  /** Called before the routes are bound: the place for guards, filters and body parsers. */
  configure?: (app: NestFastifyApplication) => void | Promise<void>;
  /** Begins the work, once the port is open. The service is not ready until it has returned. */
  onStart?: (app: NestFastifyApplication) => void | Promise<void>;
  /** Drains the work and frees what it holds, while HTTP still answers. Also called when the start fails. */
  onStop?: () => void | Promise<void>;
  clock?: Clock;
}

export interface Service {
  readonly url: string;
  readonly logger: Logger;
  /** How long its draining may take. */
  readonly graceMs: number;
  /** Safe to repeat. */
  stop: () => Promise<void>;
}

/** How long requests may still take once the work is drained. Long polls and event streams are then cut. */
const LINGER_MS = 1000;
/** For a whole request to arrive. It doesn't bound the answer. */
const REQUEST_LIMIT_MS = 120_000;
/** The router's limit on a parameter. The longest is a thread's name, with its run's id before it. */
export const MAX_SEGMENT_LENGTH = 200;

/** Serves a Nest module over HTTP, with `/healthz`, `/readyz` and `/metrics`, which no Nest guard covers. */
export async function startService(options: ServiceOptions): Promise<Service> {
  const { name, settings, logger, transport } = options;
  for (const warning of settings.warnings ?? []) logger.warn({}, warning);
  tuneHeap();

  let phase: Health = { ok: false, reason: 'starting' };
  let app: NestFastifyApplication | undefined;
  let stopped: Promise<void> | undefined;
  const shutDown = async (): Promise<void> => {
    phase = { ok: false, reason: 'stopping' };
    try {
      await options.onStop?.();
    } finally {
      await app?.close();
    }
  };

  try {
    const adapter = createAdapter(options, { service: () => phase, ...options.checks });
    // oxlint-disable-next-line typescript/no-unsafe-class-instance-assignment -- Nest types its options as a class.
    app = await NestFactory.create<NestFastifyApplication>(options.module, adapter, {
      logger: nestLogger(logger),
      abortOnError: false,
      bodyParser: false,
    });
    if (transport) app.connectMicroservice({ strategy: transport });
    await options.configure?.(app);
    await app.init();
    const url = await listen(adapter, options);
    await app.startAllMicroservices();
    await options.onStart?.(app);
    phase = { ok: true };
    logger.info({ url }, `The ${name} is listening`);
    return { url, logger, graceMs: settings.shutdownGraceMs, stop: () => (stopped ??= shutDown()) };
  } catch (error) {
    await shutDown().catch((next: unknown) =>
      logger.error({ error: next }, `The ${name} did not stop cleanly`),
    );
    throw error;
  }
}

/** In place of Fastify's own compilers, which are a hundred modules to load. */
function noSchemas(): never {
  throw new Error('Routes check their own input, and take no Fastify schema.');
}

function createAdapter({ registry, clock = systemClock }: ServiceOptions, checks: Checks): FastifyAdapter {
  const adapter = new FastifyAdapter({
    requestTimeout: REQUEST_LIMIT_MS,
    routerOptions: { maxParamLength: MAX_SEGMENT_LENGTH },
    schemaController: { compilersFactory: { buildValidator: noSchemas, buildSerializer: noSchemas } },
  });
  const http = adapter.getInstance();
  const metrics = metricsOf(registry, () => checkReadiness(clock, checks));

  http.get('/healthz', () => ({ ok: true }));
  http.get('/readyz', async (_request, reply) => {
    const readiness = await checkReadiness(clock, checks);
    return reply.code(readiness.ok ? 200 : 503).send(readiness);
  });
  http.get('/metrics', async (_request, reply) => reply.type(registry.contentType).send(await metrics()));

  http.addHook('preClose', (done) => {
    if (http.server.listening) {
      const cancel = clock.after(LINGER_MS, () => http.server.closeAllConnections());
      http.server.once('close', cancel);
    }
    done();
  });
  return adapter;
}

async function listen(adapter: FastifyAdapter, { name, settings }: ServiceOptions): Promise<string> {
  const { host, port } = settings;
  const http = adapter.getInstance();
  try {
    await http.listen({ host, port });
  } catch (error) {
    const { code, syscall } = error as NodeJS.ErrnoException;
    if (!syscall) throw error;
    const cause =
      code === 'EADDRINUSE'
        ? 'the port is in use. Stop what uses it, or set MUSTER_PORT to another; 0 picks a free one.'
        : `${messageOf(error)}. Check MUSTER_HOST and MUSTER_PORT.`;
    throw new Error(`The ${name} can't listen on ${host}, port ${port}: ${cause}`, { cause: error });
  }
  return urlOf(http.server.address() as AddressInfo);
}

/** An address that means "every interface" can't be called, but loopback then can. */
function urlOf({ address, port }: AddressInfo): string {
  if (address === '0.0.0.0' || address === '::') return `http://127.0.0.1:${port}`;
  return `http://${address.includes(':') ? `[${address}]` : address}:${port}`;
}
