import type { Vhost } from '#bus';
import { type DoctorFinding, messageOf } from '#contracts';
import { archiveFindings } from './archive.js';
import type { Space } from '../commit/space.js';
import { COORDINATORS, WATCHDOGS } from '../intake/partitions.js';
import { Fleet } from '../operations/fleet.js';
import { isUnavailable } from '../routines.js';
import type { StoreClock } from '../store-clock.js';
import * as findings from './findings.js';

const LEAST = { redis: '7.0', rabbitmq: '3.10' };

/** Checks a deployment against what the promises need. What is down is a finding, and the rest is still checked. */
export class Doctor {
  constructor(
    private readonly space: Space,
    private readonly clock: StoreClock,
  ) {}

  async examine(): Promise<DoctorFinding[]> {
    const { ownVhosts = [] } = this.space.commons.surroundings.bus;
    const [archive, redis, rabbitmq, ...vhosts] = await Promise.all([
      archiveFindings(this.space),
      unlessDown('redis', 'MUSTER_REDIS_URL', () => this.redis()),
      unlessDown('rabbitmq', 'MUSTER_AMQP_URL', () => this.rabbitmq()),
      ...[...ownVhosts].map(([namespace, vhost]) => this.vhost(namespace, vhost)),
    ]);
    const isDown = [...redis, ...rabbitmq].some(({ check }) => check.endsWith('-connection'));
    const isCutOff = vhosts.some(
      ({ check, status }) => check === `vhost-${this.space.name}` && status === 'fail',
    );
    return [...redis, ...rabbitmq, ...vhosts, ...archive, ...(isDown || isCutOff ? [] : await this.fleet())];
  }

  private async redis(): Promise<DoctorFinding[]> {
    const { store, limits } = this.space.commons.surroundings;
    const report = await store.inspectServer?.();
    if (!report)
      return [
        findings.fail('fsync', 'The fleet runs in memory, and nothing is kept.', 'Run it without --memory.'),
      ];
    return [
      findings.version('redis-version', 'Redis', report.version, LEAST.redis),
      findings.fsync(report),
      findings.eviction(report),
      findings.memory(report, limits),
      findings.replicas(report),
    ];
  }

  private rabbitmq(): DoctorFinding[] {
    const { bus } = this.space.commons.surroundings;
    const health = bus.health();
    if (!health.ok) throw new Error(health.reason);
    return bus.brokerVersion
      ? [findings.version('rabbitmq-version', 'RabbitMQ', bus.brokerVersion, LEAST.rabbitmq)]
      : [];
  }

  private async vhost(namespace: string, { bus }: Vhost): Promise<DoctorFinding> {
    const check = `vhost-${namespace}`;
    try {
      await bus.declareFleet(this.space.commons.surroundings.partitions);
      const health = bus.health();
      if (!health.ok) throw new Error(health.reason);
      return findings.version(
        check,
        `The vhost of ${namespace} is on RabbitMQ`,
        bus.brokerVersion,
        LEAST.rabbitmq,
      );
    } catch (error) {
      const remedy = `Check that vhost, its user's permissions, and the coordinator's MUSTER_NAMESPACE_AMQP_URLS.`;
      return findings.fail(check, messageOf(error), remedy);
    }
  }

  private async fleet(): Promise<DoctorFinding[]> {
    const { store, limits } = this.space.commons.surroundings;
    const members = async (group: string): Promise<string[]> => [
      ...(await store.present(group, this.clock.now())).values(),
    ];
    const [agents, coordinators, watchdogs] = await Promise.all([
      new Fleet(this.space).agents(),
      members(COORDINATORS),
      members(WATCHDOGS),
    ]);
    return [
      await this.queues(agents.map(({ name }) => name)),
      findings.services(coordinators, watchdogs),
      findings.clocks(this.clock.skewMs, agents, limits),
      findings.consumers(agents),
    ];
  }

  /** AMQP can't be asked for a queue's type. But the broker refuses to declare a queue that it has with other terms. */
  private async queues(agents: string[]): Promise<DoctorFinding> {
    const { bus, partitions } = this.space.commons.surroundings;
    const clashes: string[] = [];
    const note = (error: unknown): void => {
      if (isUnavailable(error)) throw error;
      clashes.push(messageOf(error));
    };
    await bus.declareFleet(partitions).catch(note);
    for (const agent of agents) await bus.declareAgent(this.space.name, agent).catch(note);
    if (clashes.length === 0)
      return findings.ok('queues', 'Every queue is a quorum queue with a delivery limit and dead-lettering.');
    const remedy = 'Delete each such queue. Muster declares it anew, and sends its tasks again.';
    return findings.fail('queues', clashes.slice(0, 5).join(' '), remedy);
  }
}

async function unlessDown(
  name: string,
  setting: string,
  examine: () => Promise<DoctorFinding[]> | DoctorFinding[],
): Promise<DoctorFinding[]> {
  try {
    return await examine();
  } catch (error) {
    return [
      findings.fail(
        `${name}-connection`,
        messageOf(error),
        `Check the server, and the coordinator's ${setting}.`,
      ),
    ];
  }
}
