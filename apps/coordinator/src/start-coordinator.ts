import { hostname } from 'node:os';
import { Registry } from 'prom-client';
import { systemClock as clock, systemRandom as random } from '#clock';
import type { Health } from '#contracts';
import { type Connections, Coordinator, openDependencies } from '#control';
import { BusTransport, type Service, type Settings, startService } from '#service';
import { openBlobStore } from '#store';
import { AccessControl } from './access/access-control.js';
import { oidcSettingsIn } from './access/oidc/settings.js';
import { CoordinatorModule } from './coordinator.module.js';
import { sinksFor } from './exports/sinks.js';
import type { Identifier } from './http/bearer-guard.js';
import { Edge } from './http/edge.js';
import { coordinatorMetrics } from './metrics/coordinator-metrics.js';
import { FleetGauges } from './metrics/fleet-gauges.js';
import { attachProtocols } from './protocols/protocol-routes.js';

export type CoordinatorSettings = Pick<
  Settings,
  'host' | 'port' | 'token' | 'shutdownGraceMs' | 'instance' | 'partitions' | 'limits'
> &
  Partial<Settings>;

export interface StartCoordinatorOptions extends Connections {
  settings: CoordinatorSettings;
}

/** Resolves once the port is open. It waits for neither Redis nor the broker: `/readyz` tells when it has them. */
export async function startCoordinator(options: StartCoordinatorOptions): Promise<Service> {
  const { settings, logger } = options;
  const { token, limits, cacheBytes, webhookSecret, webhookAllow = [] } = settings;
  if (!token) throw new Error('The coordinator needs MUSTER_TOKEN.');
  const jwts = await jwtVerifierFor(options);
  const blobs = settings.blobStore === undefined ? undefined : await openBlobStore(settings.blobStore);
  const sinks = await sinksFor(settings, logger);
  let ownUrl = '';
  const orOwnUrl = (url: string | undefined) => () => url?.replace(/\/$/, '') ?? ownUrl;
  const { dependencies, closeAfter } = await openDependencies('coordinator', options);
  const { store, bus } = dependencies;
  const registry = new Registry();
  const metrics = coordinatorMetrics(registry, clock);
  const transport = new BusTransport(bus);
  const coordinator = new Coordinator({
    ...dependencies,
    cacheBytes,
    restoredAtMs: settings.restoredAtMs,
    trustedBrokerUsers: settings.trustedBrokerUsers,
    evidenceKey: settings.evidenceKey,
    observer: metrics,
    sinks,
    xapiBase: settings.xapiBase,
    blobs,
    publicUrl: orOwnUrl(settings.publicUrl),
    internalUrl: orOwnUrl(settings.internalUrl ?? settings.publicUrl),
    webhooks: { secret: webhookSecret, allow: webhookAllow },
    pushAllow: settings.pushAllow,
    subscribe: (inlet, queue, prefetch) => transport.subscribe(inlet, queue, prefetch),
  });
  new FleetGauges(registry).readFrom({ coordinator, store, limits, clock, logger });
  const access = new AccessControl({ coordinator, token, jwts, clock, registry });
  const edge = new Edge({
    coordinator,
    access,
    limits,
    clock,
    logger,
    registry,
    corsOrigins: settings.corsOrigins,
  });
  const check = (name: keyof ReturnType<Coordinator['health']>) => (): Health => coordinator.health()[name];

  const service = await startService({
    name: 'coordinator',
    module: CoordinatorModule.of(coordinator),
    settings,
    logger,
    registry,
    transport,
    checks: { redis: check('redis'), rabbitmq: check('rabbitmq'), partitions: check('partitions') },
    configure(app) {
      edge.attach(app);
      const hasPushes = Boolean(settings.pushAllow?.length);
      attachProtocols(app, { ...edge.options, random, publicUrl: settings.publicUrl, hasPushes });
    },
    onStart: () => coordinator.start(),
    async onStop() {
      // First, since a wait needs the coordinator for its last answer.
      await edge.drain(settings.shutdownGraceMs);
      await closeAfter(coordinator.stop());
    },
  });
  // An address that stands for all interfaces is none that another machine can call.
  ownUrl = service.url.replace(/0\.0\.0\.0|\[::\]/, hostname());
  return service;
}

/** jose is loaded only where an issuer is set. */
async function jwtVerifierFor({
  settings,
  logger,
}: StartCoordinatorOptions): Promise<Identifier | undefined> {
  const oidc = oidcSettingsIn(settings);
  if (!oidc) return undefined;
  const { OidcVerifier } = await import('./access/oidc/oidc-verifier.js');
  return new OidcVerifier(oidc, clock, logger);
}
