import {
  Inject,
  Injectable,
  Logger as NestLogger,
  type OnApplicationBootstrap,
  type OnModuleDestroy,
} from '@nestjs/common';
import { DiscoveryService } from '@nestjs/core';
import type { Health, Logger } from '#contracts';
import { type AgentWorker, startWorker } from '../worker/start-worker.js';
import { discoverAgents } from './discover.js';
import { MODULE_OPTIONS_TOKEN, type MusterModuleOptions } from './options.js';

const NOT_STARTED = 'The app has not started.';

/** The app's worker. It starts and stops with the app; inject it for a health check. */
@Injectable()
export class MusterWorker implements AgentWorker, OnApplicationBootstrap, OnModuleDestroy {
  private worker: AgentWorker | undefined;

  constructor(
    @Inject(MODULE_OPTIONS_TOKEN) private readonly options: MusterModuleOptions,
    private readonly discovery: DiscoveryService,
  ) {}

  health(): Health {
    return this.worker?.health() ?? { ok: false, reason: NOT_STARTED };
  }

  async ready(withinMs?: number): Promise<void> {
    if (!this.worker) throw new Error(NOT_STARTED);
    await this.worker.ready(withinMs);
  }

  async stop(): Promise<void> {
    await this.worker?.stop();
  }

  async onApplicationBootstrap(): Promise<void> {
    const agents = [...discoverAgents(this.discovery), ...(this.options.agents ?? [])];
    if (agents.length === 0)
      throw new Error(
        "MusterModule found no agent. A class with @Agent must be among some module's providers.",
      );
    this.worker = await startWorker({ ...this.options, logger: this.options.logger ?? appLogger(), agents });
  }

  /** The first of the hooks that end an app, so that running tasks have the most of it left. */
  onModuleDestroy(): Promise<void> {
    return this.stop();
  }
}

function appLogger(): Logger {
  const logger = new NestLogger('Muster');
  const at =
    (level: 'debug' | 'log' | 'warn' | 'error') =>
    (fields: object, message: string): void =>
      logger[level](`${message} ${JSON.stringify(fields, withMessages)}`);
  return { debug: at('debug'), info: at('log'), warn: at('warn'), error: at('error') };
}

const withMessages = (_key: string, value: unknown): unknown =>
  value instanceof Error ? value.message : value;
