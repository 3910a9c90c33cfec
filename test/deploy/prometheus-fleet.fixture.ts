import { once } from 'node:events';
import { type AddressInfo, createServer } from 'node:net';
import { Redis } from 'ioredis';
import { startGateway } from '#agent-gateway';
import { silentLogger } from '#contracts';
import { defineAgent } from '#sdk';
import { readSettings } from '#service';
import { type PrometheusProgram, startPrometheus } from '../support/prometheus.js';
import { broken, echo, never, realFleet } from '../support/real-fleet.js';
import { KUBERNETES_NAMESPACE } from './helm.fixture.js';
import { ALERTS_FILE, inProject } from './prometheus-queries.fixture.js';

/** Nothing serves `unserved`. */
const DEFINITIONS = `
- { kind: Agent, name: echo }
- { kind: Agent, name: busy, ceiling: 6 }
- { kind: Agent, name: capped, ceiling: 1 }
- { kind: Agent, name: paced, rate: { tasksPerMinute: 1 } }
- { kind: Agent, name: unserved }
- { kind: Agent, name: broken, breaker: { failures: 1, cooldown: 1h }, retry: { attempts: 1 } }
- { kind: Boundary, name: risky, agents: [broken] }
- { kind: Workflow, name: timed, steps: { pause: { wait: { for: 1ms } } } }
- { kind: Workflow, name: reviewed, steps: { check: { review: { actual: 1 } } } }`;

const AGENTS = Object.entries({ echo, busy: never, capped: never, paced: echo, broken }).map(([name, run]) =>
  defineAgent({ name, concurrency: 1, run }),
);

/** Two coordinators, two watchdogs and a gateway, with an archive that is down, under the eye of a Prometheus. */
export async function startWatchedFleet(program: PrometheusProgram) {
  const archive = createServer((socket) => socket.destroy()).listen(0, '127.0.0.1');
  await once(archive, 'listening');
  const MUSTER_ARCHIVE_URL = `postgres://muster@127.0.0.1:${(archive.address() as AddressInfo).port}/muster`;
  const fleet = await realFleet({ replicas: 2, env: { MUSTER_ARCHIVE_URL } });
  const space = await fleet.namespace(DEFINITIONS, 'default');
  const gateway = await startGateway({
    settings: {
      ...readSettings('gateway', { MUSTER_AMQP_URL: fleet.amqpUrl, MUSTER_PORT: '0' }),
      shutdownGraceMs: 0,
    },
    agents: AGENTS,
    logger: silentLogger,
  });
  const redis = new Redis(fleet.redis.url);
  await redis.config('SET', 'maxmemory', '100000000');

  const jobs = { coordinator: fleet.coordinators, watchdog: fleet.watchdogs, gateway: [gateway] };
  const prometheus = await startPrometheus(program, {
    global: { scrape_interval: '1s', evaluation_interval: '1s' },
    rule_files: [inProject(ALERTS_FILE)],
    scrape_configs: Object.entries(jobs).map(([name, services]) => ({
      job_name: `muster-${name}`,
      static_configs: [
        {
          targets: services.map(({ url }) => new URL(url).host),
          // As the Prometheus Operator labels the pods of the chart's Services.
          labels: { namespace: KUBERNETES_NAMESPACE, service: `muster-${name}` },
        },
      ],
    })),
  });

  async function stop() {
    redis.disconnect();
    await Promise.all([prometheus.stop(), gateway.stop()]);
    await fleet.stop();
    archive.close();
  }

  return { ...fleet, space, gateway, redis, prometheus, stop };
}
