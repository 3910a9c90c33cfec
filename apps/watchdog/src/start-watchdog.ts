import { type DynamicModule, Module } from '@nestjs/common';
import { Registry } from 'prom-client';
import { type Connections, openDependencies, Watchdog } from '#control';
import { type Service, type Settings, startService } from '#service';
import { watchdogMetrics } from './watchdog-metrics.js';

export type WatchdogSettings = Pick<
  Settings,
  'host' | 'port' | 'shutdownGraceMs' | 'instance' | 'partitions' | 'limits'
> &
  Partial<Settings>;

export interface StartWatchdogOptions extends Connections {
  settings: WatchdogSettings;
}

@Module({})
class WatchdogModule {
  static of(watchdog: Watchdog): DynamicModule {
    return { module: WatchdogModule, providers: [{ provide: Watchdog, useValue: watchdog }] };
  }
}

/** Resolves once the port is open. It waits for neither Redis nor the broker: `/readyz` tells when it has them. */
export async function startWatchdog(options: StartWatchdogOptions): Promise<Service> {
  const { settings, logger } = options;
  const { dependencies, closeAfter } = await openDependencies('watchdog', options);
  const registry = new Registry();
  const observer = watchdogMetrics(registry);
  const watchdog = new Watchdog({ ...dependencies, observer });

  return startService({
    name: 'watchdog',
    module: WatchdogModule.of(watchdog),
    settings,
    logger,
    registry,
    checks: { redis: () => watchdog.health().redis, rabbitmq: () => watchdog.health().rabbitmq },
    onStart: (app) => app.get(Watchdog).start(),
    onStop: () => closeAfter(watchdog.stop()),
  });
}
