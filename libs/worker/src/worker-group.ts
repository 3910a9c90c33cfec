import { AmqpBus, type Bus } from '#bus';
import { sleep, systemClock as clock, systemRandom as random } from '#clock';
import { formatDuration, type Health, type Logger } from '#contracts';
import type { AgentHandler } from './agent.js';
import type { WorkerObserver } from './context.js';
import { identitiesOf } from './identities.js';
import { Worker, type WorkerOptions } from './worker.js';

export interface WorkerGroupOptions {
  settings: Pick<WorkerOptions, 'namespace' | 'instance' | 'build' | 'limits'> & {
    amqpUrls?: string[];
    tlsCaFile?: string;
  };
  agents: readonly AgentHandler[];
  /** In place of a connection to `settings.amqpUrls`. It must serve no other worker, and stays yours to close. */
  bus?: Bus;
  logger: Logger;
  observer?: WorkerObserver;
}

const READY_POLL_MS = 10;

/** A process's agents, with one bus for each broker user, so that none has more rights than its own agents need. */
export class WorkerGroup {
  private isStopped = false;

  private constructor(
    private readonly workers: Worker[],
    private readonly buses: Bus[],
    private readonly release: () => Promise<unknown>,
  ) {}

  /** `service` names its connections at the broker. If it throws, it leaves none open. */
  static async connect(service: string, options: WorkerGroupOptions): Promise<WorkerGroup> {
    const { settings, agents, bus: givenBus, logger, observer } = options;
    const { namespace, instance, build, limits } = settings;
    const shares = givenBus ? [{ bus: givenBus, agents }] : connectEach(service, options);
    const buses = shares.map(({ bus }) => bus);
    const release = () => Promise.all(givenBus ? [] : buses.map((bus) => bus.close()));
    try {
      const common = { clock, random, logger, namespace, instance, build, limits, observer };
      const workers = shares.map((share) => new Worker({ ...common, ...share }));
      return new WorkerGroup(workers, buses, release);
    } catch (error) {
      await release();
      throw error;
    }
  }

  start(): void {
    for (const worker of this.workers) worker.start();
  }

  brokerHealth(): Health {
    return healthOfAll(this.buses);
  }

  health(): Health {
    return healthOfAll(this.workers);
  }

  /** Resolves once `health` is ok, or rejects with its reason. */
  async ready(withinMs: number): Promise<void> {
    const endMs = clock.now() + withinMs;
    for (let health = this.health(); !health.ok; health = this.health()) {
      if (this.isStopped) throw new Error(health.reason);
      if (clock.now() >= endMs)
        throw new Error(`Not ready after ${formatDuration(withinMs)}: ${health.reason}`);
      await sleep(clock, READY_POLL_MS);
    }
  }

  async stop(graceMs: number): Promise<void> {
    this.isStopped = true;
    await Promise.all(this.workers.map((worker) => worker.stop(graceMs))).finally(this.release);
  }
}

function connectEach(service: string, { settings, agents: all, logger }: WorkerGroupOptions) {
  const { amqpUrls, namespace, instance, tlsCaFile } = settings;
  if (!amqpUrls) throw new Error(`The ${service} needs MUSTER_AMQP_URL.`);
  return identitiesOf(all, namespace, amqpUrls).map(({ urls, agents }) => ({
    bus: new AmqpBus({ urls, name: `muster ${service} ${instance}`, tlsCaFile, clock, random, logger }),
    agents,
  }));
}

function healthOfAll(parts: { health(): Health }[]): Health {
  const reasons = parts.map((part) => part.health()).flatMap((health) => (health.ok ? [] : health.reason));
  return reasons.length === 0 ? { ok: true } : { ok: false, reason: [...new Set(reasons)].join(' ') };
}
