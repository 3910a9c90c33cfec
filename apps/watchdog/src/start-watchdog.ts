import { type DynamicModule, Module } from '@nestjs/common';
import { Registry } from 'prom-client';
import { systemClock as clock, systemRandom as random } from '#clock';
import { connect, type Connections, openArchive, Watchdog } from '#control';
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
  const { limits, partitions, encryptionKeys } = settings;
  const { store, bus, release } = await connect('watchdog', options);
  const { archive, embedder, close: closeArchive } = openArchive('watchdog', options);
  const registry = new Registry();
  const observer = watchdogMetrics(registry);
  const watchdog = new Watchdog({
    store,
    bus,
    archive,
    embedder,
    clock,
    random,
    logger,
    limits,
    partitions,
    encryptionKeys,
    observer,
  });

  return startService({
    name: 'watchdog',
    module: WatchdogModule.of(watchdog),
    settings,
    logger,
    registry,
    checks: { redis: () => watchdog.health().redis, rabbitmq: () => watchdog.health().rabbitmq },
    onStart: (app) => app.get(Watchdog).start(),
    // Together, so that a patrol which waits for the archive is cut short.
    async onStop() {
      await Promise.all([watchdog.stop().finally(release), closeArchive()]);
    },
  });
}
