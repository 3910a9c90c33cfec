import { collectDefaultMetrics, Registry } from 'prom-client';
import { instrumentsOf } from './metrics-instruments.js';
import type { Readiness } from '#contracts';

/** Gauges that are named as counters, which Prometheus's linter refuses. Each is the sum of another series. */
const MISNAMED = ['handles', 'requests', 'resources'].map((kind) => `nodejs_active_${kind}_total`);

/** Its collectors can't be stopped, so the services of one process share it. */
let processRegistry: Registry | undefined;

/** Answers a function that renders a service's metrics, then its readiness, and then the process's. */
export function metricsOf(registry: Registry, readiness: () => Promise<Readiness>): () => Promise<string> {
  const ofReadiness = new Registry();
  readinessMetrics(ofReadiness, readiness);
  const registries = [registry, ofReadiness, (processRegistry ??= processMetrics())];
  return async () => (await Promise.all(registries.map((one) => one.metrics()))).join('\n');
}

export function readinessMetrics(registry: Registry, readiness: () => Promise<Readiness>): void {
  const make = instrumentsOf(registry);
  const passes = make.gauge(
    'muster_readiness_check_success',
    { check: 'as-seen' },
    '1 while this check of `/readyz` passes, such as `redis` or `rabbitmq`.',
  );
  make.beforeScrape(async () => {
    for (const [check, { ok }] of Object.entries((await readiness()).checks))
      passes.set({ check }, Number(ok));
  });
}

function processMetrics(): Registry {
  const register = new Registry();
  collectDefaultMetrics({ register });
  for (const name of MISNAMED) register.removeSingleMetric(name);
  return register;
}
