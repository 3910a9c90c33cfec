import { Registry } from 'prom-client';
import { systemClock } from '#clock';
import { instrumentsOf, type MetricDeclaration, readinessMetrics } from '#service';
import { gatewayMetrics } from '../../apps/agent-gateway/src/gateway-metrics.js';
import { coordinatorMetrics } from '../../apps/coordinator/src/metrics/coordinator-metrics.js';
import { FleetGauges } from '../../apps/coordinator/src/metrics/fleet-gauges.js';
import {
  answerCounter,
  denialCounter,
  protocolCounter,
} from '../../apps/coordinator/src/metrics/http-metrics.js';
import { watchdogMetrics } from '../../apps/watchdog/src/watchdog-metrics.js';

export interface ListedMetric extends Omit<MetricDeclaration, 'labels'> {
  service: 'coordinator' | 'watchdog' | 'gateway' | 'all';
  /** Its table in docs/metrics.md. */
  section: string;
  /** With the words that each can hold, if those are fixed. */
  labels: Record<string, readonly string[] | undefined>;
}

const SECTIONS: [string, ListedMetric['service'], (registry: Registry) => unknown][] = [
  ['fleet', 'coordinator', (registry) => new FleetGauges(registry)],
  ['coordinator', 'coordinator', (registry) => coordinatorMetrics(registry, systemClock)],
  ['api', 'coordinator', (one) => [answerCounter(one, []), denialCounter(one), protocolCounter(one)]],
  ['watchdog', 'watchdog', watchdogMetrics],
  ['gateway', 'gateway', (registry) => gatewayMetrics(registry, 'default', [])],
  [
    'service',
    'all',
    (registry) => readinessMetrics(registry, () => Promise.resolve({ ok: true, checks: {} })),
  ],
];

/** Every metric, as the services register it. It needs no server. */
export function listMetrics(): ListedMetric[] {
  return SECTIONS.flatMap(([section, service, register]) => {
    const registry = new Registry();
    register(registry);
    return instrumentsOf(registry).declared.map(({ labels, ...declared }) => ({
      ...declared,
      service,
      section,
      labels: Object.fromEntries(
        Object.entries(labels).map(([label, holds]) => [
          label,
          typeof holds === 'string' ? undefined : holds,
        ]),
      ),
    }));
  });
}
