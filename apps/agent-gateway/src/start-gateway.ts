import { type DynamicModule, Module } from '@nestjs/common';
import { Registry } from 'prom-client';
import { AmqpBus, type Bus } from '#bus';
import { systemClock as clock, systemRandom as random } from '#clock';
import type { Health, Logger } from '#contracts';
import { type Service, type Settings, startService } from '#service';
import { type AgentHandler, Worker } from '#worker';
import { GatewayMetrics } from './gateway-metrics.js';
import { identitiesOf } from './identities.js';
import { logStrayRejections } from './stray-rejections.js';

export type GatewaySettings = Pick<
  Settings,
  'host' | 'port' | 'shutdownGraceMs' | 'namespace' | 'instance' | 'limits'
> &
  Partial<Pick<Settings, 'amqpUrls' | 'tlsCaFile' | 'build' | 'warnings'>>;

export interface GatewayOptions {
  settings: GatewaySettings;
  agents: readonly AgentHandler[];
  /** In place of a connection to `settings.amqpUrls`. It must serve no other gateway, and stays yours to close. */
  bus?: Bus;
  logger: Logger;
}

const WORKERS = Symbol('workers');

@Module({})
class GatewayModule {
  static of(workers: Worker[]): DynamicModule {
    return { module: GatewayModule, providers: [{ provide: WORKERS, useValue: workers }] };
  }
}

/** Hosts the agents. It waits for neither the broker nor their queues: `/readyz` tells when it has them. */
export async function startGateway({
  settings,
  agents,
  bus: givenBus,
  logger,
}: GatewayOptions): Promise<Service> {
  const { namespace, instance, build, limits, shutdownGraceMs } = settings;
  const registry = new Registry();
  const observer = new GatewayMetrics(registry, agents);
  const shares = givenBus ? [{ bus: givenBus, agents }] : connect(settings, agents, logger);
  const buses = shares.map(({ bus }) => bus);
  const stopLogging = logStrayRejections(logger);
  const release = async (): Promise<void> => {
    if (!givenBus) await Promise.all(buses.map((bus) => bus.close()));
    stopLogging();
  };

  let workers: Worker[];
  try {
    const common = { clock, random, logger, namespace, instance, build, limits, observer };
    workers = shares.map((share) => new Worker({ ...common, ...share }));
  } catch (error) {
    await release();
    throw error;
  }

  return startService({
    name: 'gateway',
    module: GatewayModule.of(workers),
    settings,
    logger,
    registry,
    checks: { rabbitmq: () => healthOfAll(buses), agents: () => healthOfAll(workers) },
    onStart(app) {
      for (const worker of app.get<Worker[]>(WORKERS)) worker.start();
      logger.info({ namespace, instance, agents: agents.map(({ name }) => name) }, 'Serving agents');
    },
    async onStop() {
      await Promise.all(workers.map((worker) => worker.stop(shutdownGraceMs))).finally(release);
    },
  });
}

/** One bus for each broker user, so that none has more rights than its own agents need. */
function connect(
  { amqpUrls, namespace, instance, tlsCaFile }: GatewaySettings,
  all: readonly AgentHandler[],
  logger: Logger,
): { bus: Bus; agents: readonly AgentHandler[] }[] {
  if (!amqpUrls) throw new Error('The gateway needs MUSTER_AMQP_URL, or a bus.');
  return identitiesOf(all, namespace, amqpUrls).map(({ urls, agents }) => ({
    bus: new AmqpBus({ urls, name: `muster gateway ${instance}`, tlsCaFile, clock, random, logger }),
    agents,
  }));
}

function healthOfAll(parts: { health(): Health }[]): Health {
  const reasons = parts.map((part) => part.health()).flatMap((health) => (health.ok ? [] : health.reason));
  return reasons.length === 0 ? { ok: true } : { ok: false, reason: [...new Set(reasons)].join(' ') };
}
