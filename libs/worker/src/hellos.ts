import type { Cancel } from '#clock';
import { HELLO_INTERVAL_MS, HELLO_ROUTE, messageOf, type Verdict, type WorldModel } from '#contracts';
import type { AgentHost } from './agent-host.js';
import type { AgentHandler } from './agent.js';
import type { WorkerContext } from './context.js';
import { encodeReply } from './reply-batcher.js';
import { currentWorldModel, Reloader } from './world.js';

const RELOAD_HELLO_DELAY_MS = 100;

/** Tells the coordinator of this instance's agents, again and again, and does what it answers: drain, or reload. */
export class Hellos {
  /** Hosts whose own queue is new, until the coordinator has been told that any former one is gone. */
  private readonly reopened = new Set<AgentHost>();
  /** Why hellos were forbidden, so that each cause is logged once. */
  private readonly denials = new Set<string>();
  private readonly reloaders = new Map<AgentHost, Reloader>();
  private hosts: AgentHost[] = [];
  private cancelNext: Cancel | undefined;
  private isStopped = false;

  constructor(
    private readonly context: WorkerContext,
    private readonly namespace: string,
  ) {}

  start(hosts: AgentHost[]): void {
    this.hosts = hosts;
    this.keepSaying();
  }

  /** Now, and at each interval from now on. */
  keepSaying(): void {
    if (this.isStopped) return;
    this.cancelNext?.();
    for (const host of this.hosts) void this.say(host);
    this.cancelNext = this.context.clock.after(HELLO_INTERVAL_MS, () => this.keepSaying());
  }

  /** To hear what is wanted, once the coordinator has had time to pause the agent. */
  saySoon(): void {
    if (this.isStopped) return;
    this.cancelNext?.();
    this.cancelNext = this.context.clock.after(RELOAD_HELLO_DELAY_MS, () => this.keepSaying());
  }

  stop(): void {
    this.isStopped = true;
    this.cancelNext?.();
  }

  ownQueueOpened(host: AgentHost): void {
    this.reopened.add(host);
    void this.say(host);
  }

  /** For a host that drains, it is a goodbye. */
  say(host: AgentHost): Promise<boolean> {
    if (this.reopened.has(host)) {
      void this.send(host, false).then((isStored) => isStored && this.reopened.delete(host));
    }
    return this.send(host, host.offersAffinity);
  }

  hear(verdict: Verdict): void {
    void this.obey(verdict);
    if (verdict.error?.code === 'forbidden') this.denied(verdict.error.message);
  }

  private async obey({ verdict, key, result }: Verdict): Promise<void> {
    const host = this.hosts.find(({ agent }) => agent.name === key);
    if (!host || host.isDraining) return;
    if (verdict === 'drain') {
      this.context.logger.warn(
        { agent: key, build: host.agent.build },
        'This build is retired, and takes no more tasks',
      );
      await Promise.all([host.drain(), this.say(host)]);
    }
    if (verdict === 'reload' && (await this.reloaderOf(host).reload(result as WorldModel)))
      await this.say(host);
  }

  private denied(cause: string): void {
    if (this.denials.has(cause)) return;
    this.denials.add(cause);
    this.context.logger.error(
      { cause },
      'The coordinator does not hear this instance. Check MUSTER_AMQP_URL.',
    );
  }

  private reloaderOf(host: AgentHost): Reloader {
    const reloader = this.reloaders.get(host) ?? new Reloader(host.agent);
    this.reloaders.set(host, reloader);
    return reloader;
  }

  private send(host: AgentHost, affinity: boolean): Promise<boolean> {
    const { agent, isDraining } = host;
    const hello = encodeReply({
      type: 'hello',
      namespace: this.namespace,
      agent: agent.name,
      instance: this.context.instance,
      build: agent.build,
      slots: isDraining ? 0 : agent.concurrency,
      affinity,
      worldModel: this.worldModelOf(agent),
      reloadError: this.reloaders.get(host)?.error,
      clockMs: Math.floor(this.context.clock.now()),
    });
    return this.context.batcher.send(HELLO_ROUTE, hello);
  }

  private worldModelOf(agent: AgentHandler): WorldModel | undefined {
    try {
      return currentWorldModel(agent);
    } catch (error) {
      this.context.logger.warn(
        { agent: agent.name, reason: messageOf(error) },
        'The world model could not be told',
      );
      return undefined;
    }
  }
}
