import { type DynamicModule, Module } from '@nestjs/common';
import { Registry } from 'prom-client';
import { type Service, type Settings, startService } from '#service';
import { WorkerGroup, type WorkerGroupOptions } from '#worker';
import { gatewayMetrics } from './gateway-metrics.js';
import { logStrayRejections } from './stray-rejections.js';

export type GatewaySettings = Pick<
  Settings,
  'host' | 'port' | 'shutdownGraceMs' | 'namespace' | 'instance' | 'limits'
> &
  Partial<Pick<Settings, 'amqpUrls' | 'tlsCaFile' | 'build' | 'warnings'>>;

export interface GatewayOptions extends Omit<WorkerGroupOptions, 'observer'> {
  settings: GatewaySettings;
}

@Module({})
class GatewayModule {
  static of(workers: WorkerGroup): DynamicModule {
    return { module: GatewayModule, providers: [{ provide: WorkerGroup, useValue: workers }] };
  }
}

/** Hosts the agents. It waits for neither the broker nor their queues: `/readyz` tells when it has them. */
export async function startGateway(options: GatewayOptions): Promise<Service> {
  const { settings, agents, logger } = options;
  const { namespace, instance, shutdownGraceMs } = settings;
  const registry = new Registry();
  const observer = gatewayMetrics(registry, namespace, agents);
  const workers = await WorkerGroup.connect('gateway', { ...options, observer });
  const stopLogging = logStrayRejections(logger);

  return startService({
    name: 'gateway',
    module: GatewayModule.of(workers),
    settings,
    logger,
    registry,
    checks: { rabbitmq: () => workers.brokerHealth(), agents: () => workers.health() },
    onStart() {
      workers.start();
      logger.info({ namespace, instance, agents: agents.map(({ name }) => name) }, 'Serving agents');
    },
    onStop: () => workers.stop(shutdownGraceMs).finally(stopLogging),
  });
}
