import type { Bus, Message } from '#bus';
import { type Cancel, type Clock, HybridClock, isStamp, type Random, waitAtMost } from '#clock';
import { assertAgent, decodeVerdicts, HEADERS, type Health, type Logger, mistakeIn, rules } from '#contracts';
import { AgentHost, type HostListener } from './agent-host.js';
import type { AgentHandler } from './agent.js';
import { endsAttempt, type WorkerContext, type WorkerLimits, type WorkerObserver } from './context.js';
import { Hellos } from './hellos.js';
import { PendingReplies } from './pending-replies.js';
import { ReplyBatcher } from './reply-batcher.js';
import { Vigils } from './vigils.js';

export interface WorkerOptions {
  /** The worker takes all of its verdicts, so each worker needs its own. The caller closes it after `stop`. */
  bus: Bus;
  clock: Clock;
  random: Random;
  logger: Logger;
  namespace: string;
  /** Names this process in receipts and in the list of an agent's instances. */
  instance: string;
  /** For agents that name no build of their own. */
  build?: string;
  limits: WorkerLimits;
  agents: readonly AgentHandler[];
  observer?: WorkerObserver;
}

/** How long `stop` may take beyond its grace period, to see its last replies off. */
export const LAST_REPLIES_MS = 2000;

/** A `stop` for an ack or a nack is about one delivery, and may not be about the one that runs. */
const FROM_RUNNING_ATTEMPT = new Set<string>(['heartbeat', 'progress', 'checkpoint']);

/** The agent's side of the wire protocol, for any number of agents on one bus. */
export class Worker {
  private readonly context: WorkerContext;
  private readonly hlc: HybridClock;
  private readonly agents: AgentHandler[];
  private readonly hellos: Hellos;
  private hosts: AgentHost[] | undefined;
  private stopped: Promise<void> | undefined;
  private unwatchBus: Cancel | undefined;

  /** Throws if an agent, the namespace or the instance could not be named on the wire. */
  constructor(private readonly options: WorkerOptions) {
    const { bus, clock, random, logger, limits, instance, observer = {} } = options;
    this.agents = checkedAgents(options);
    this.hlc = new HybridClock(clock, instance.replace(/[^\w-]/g, '-').slice(-32));
    const batcher = new ReplyBatcher(bus, clock, this.hlc, logger, limits.maxPayloadBytes);
    const pending = new PendingReplies(batcher, clock, random, logger);
    this.context = {
      clock,
      random,
      logger,
      limits,
      instance,
      observer,
      batcher,
      pending,
      vigils: new Vigils(pending, clock, logger),
      stoppers: new Map(),
    };
    this.hellos = new Hellos(this.context, options.namespace);
  }

  /** Consumes from now on. It waits for neither the broker nor the queues: `health` tells when it has them. */
  start(): void {
    if (this.hosts ?? this.stopped) throw new Error('A worker can be started only once.');
    const { bus, namespace } = this.options;
    bus.onVerdicts((message) => this.receiveVerdicts(message));
    this.unwatchBus = bus.onHealth((health) => this.busChanged(health));
    const listener: HostListener = {
      delivered: (delivery) => this.observeStamp(delivery),
      opened: (host) => this.hellos.ownQueueOpened(host),
    };
    this.hosts = this.agents.map((agent) => new AgentHost(this.context, bus, agent, namespace, listener));
    this.hellos.start(this.hosts);
  }

  /** Ok only while every agent's queue is being consumed. */
  health(): Health {
    if (this.stopped) return { ok: false, reason: 'The worker is stopping.' };
    if (!this.hosts) return { ok: false, reason: 'The worker has not started.' };
    const busHealth = this.options.bus.health();
    if (!busHealth.ok) return busHealth;
    const queues = this.hosts.filter((host) => !host.isConsuming).map((host) => host.queue);
    if (queues.length === 0) return { ok: true };
    return {
      ok: false,
      reason: `Not consuming ${queues.join(', ')}. An agent has a queue once it is applied.`,
    };
  }

  /**
   * Takes nothing new, lets running tasks finish for `graceMs`, and hands back the rest at no cost in attempts.
   * Resolves within `graceMs + LAST_REPLIES_MS`. A second call waits for the first.
   */
  stop(graceMs: number): Promise<void> {
    return (this.stopped ??= this.hosts ? this.shutDown(this.hosts, graceMs) : Promise.resolve());
  }

  private async shutDown(hosts: AgentHost[], graceMs: number): Promise<void> {
    const { clock, pending, vigils } = this.context;
    const graceEndMs = clock.now() + graceMs;
    const endMs = graceEndMs + LAST_REPLIES_MS;
    const waitFor = (event: Promise<unknown>, untilMs: number): Promise<void> =>
      waitAtMost(clock, untilMs - clock.now(), event);
    this.hellos.stop();
    const drained = Promise.all(hosts.flatMap((host) => [host.drain(), this.hellos.say(host)]));

    await waitFor(drained, graceEndMs);
    vigils.stop();
    for (const host of hosts) host.handBackAll();
    await waitFor(drained, endMs);
    // What the broker holds will be read even after we are gone, so an absent coordinator delays us little.
    await waitFor(pending.whenAll('stored'), endMs);
    await waitFor(pending.whenAll('answered'), Math.min(endMs, clock.now() + LAST_REPLIES_MS));
    pending.giveUpAll();
    this.unwatchBus?.();
  }

  private receiveVerdicts(message: Message): void {
    const { pending, stoppers } = this.context;
    this.observeStamp(message);
    for (const verdict of decodeVerdicts(message.body)) {
      pending.answer(verdict);
      if (verdict.type === 'hello') this.hellos.hear(verdict);
      if (verdict.error?.code === 'drift') this.hellos.saySoon();
      if (FROM_RUNNING_ATTEMPT.has(verdict.type) && endsAttempt(verdict))
        stoppers.get(verdict.id)?.stop(verdict.error);
    }
  }

  private observeStamp({ headers }: Message): void {
    const stamp = headers[HEADERS.hlc];
    if (isStamp(stamp)) this.hlc.observe(stamp);
  }

  private busChanged(health: Health): void {
    if (!health.ok) return this.hosts?.forEach((host) => host.disconnected());
    this.context.pending.resendAll();
    this.hellos.keepSaying();
  }
}

/** The agents, each with its build settled. */
function checkedAgents({ agents, namespace, instance, build }: WorkerOptions): AgentHandler[] {
  if (!rules.KEY.accepts(instance)) throw new TypeError(mistakeIn('instance', instance, rules.KEY).message);
  if (!rules.PLAIN_NAME.accepts(namespace)) {
    throw new TypeError(mistakeIn('namespace', namespace, rules.PLAIN_NAME).message);
  }
  const names = new Set<string>();
  return agents.map((given) => {
    const { name, concurrency, onDisconnect } = given;
    assertAgent(given);
    if (names.has(name)) throw new TypeError(`There are two agents named "${name}".`);
    names.add(name);
    const agent = {
      name,
      concurrency,
      onDisconnect,
      build: given.build ?? build,
      worldModel: typeof given.worldModel === 'function' ? given.worldModel.bind(given) : given.worldModel,
      onReload: given.onReload?.bind(given),
      run: given.run.bind(given),
    };
    assertAgent(agent);
    return agent;
  });
}
