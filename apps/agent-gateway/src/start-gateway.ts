import { type DynamicModule, Module } from '@nestjs/common';
import { Registry } from 'prom-client';
import { AmqpBus, type Bus } from '#bus';
import { systemClock as clock, systemRandom as random } from '#clock';
import type { Logger } from '#contracts';
import { type Service, type Settings, startService } from '#service';
import { type AgentHandler, Worker } from '#worker';
import { GatewayMetrics } from './gateway-metrics.js';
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

@Module({})
class GatewayModule {
  static of(worker: Worker): DynamicModule {
    return { module: GatewayModule, providers: [{ provide: Worker, useValue: worker }] };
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
  const bus = givenBus ?? connect(settings, logger);
  const stopLogging = logStrayRejections(logger);
  const release = async (): Promise<void> => {
    if (!givenBus) await bus.close();
    stopLogging();
  };

  let worker: Worker;
  try {
    worker = new Worker({ bus, clock, random, logger, namespace, instance, build, limits, agents, observer });
  } catch (error) {
    await release();
    throw error;
  }

  return startService({
    name: 'gateway',
    module: GatewayModule.of(worker),
    settings,
    logger,
    registry,
    checks: { rabbitmq: () => bus.health(), agents: () => worker.health() },
    onStart(app) {
      app.get(Worker).start();
      logger.info({ namespace, instance, agents: agents.map(({ name }) => name) }, 'Serving agents');
    },
    onStop: () => worker.stop(shutdownGraceMs).finally(release),
  });
}

function connect({ amqpUrls, instance, tlsCaFile }: GatewaySettings, logger: Logger): Bus {
  if (!amqpUrls) throw new Error('The gateway needs MUSTER_AMQP_URL, or a bus.');
  return new AmqpBus({
    urls: amqpUrls,
    name: `muster gateway ${instance}`,
    tlsCaFile,
    clock,
    random,
    logger,
  });
}
