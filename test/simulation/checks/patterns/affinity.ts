import { type Hello, HELLO_INTERVAL_MS, type TaskMessage } from '#contracts';
import type { World } from '../../world.js';
import type { Check } from '../ledger.js';
import type { Trace } from '../trace.js';
import type { TracedAttempt } from '../traced-node.js';

/** Three hellos missed, less what a coordinator may take between storing one and acking it. */
const MISSED_AFTER_MS = 2 * HELLO_INTERVAL_MS;

/** An agent's tasks with one key are addressed to one instance, until that has left or gone unheard. */
export class AffinityCheck implements Check {
  private readonly holders = new Map<string, string>();
  private readonly heardAtMs = new Map<string, number>();
  private readonly missed = new Set<string>();

  constructor(private readonly world: World) {}

  /** Call it when an instance sends a hello. */
  said({ instance, slots }: Hello): void {
    if (slots === 0) this.missed.add(instance);
  }

  /** Call it when a coordinator accepts one. */
  heard(instance: string): void {
    if (this.isMissed(instance)) this.missed.add(instance);
    this.heardAtMs.set(instance, this.world.clock.now());
  }

  sent(
    _trace: Trace,
    { node, terms }: TracedAttempt,
    { id }: TaskMessage,
    instance: string | undefined,
  ): void {
    const key = node.opening?.affinity;
    if (key === undefined) return;
    const subject = `${terms.agent} ${key}`;
    const holder = this.holders.get(subject);
    this.world.count(
      'outcome',
      `affinity: ${!instance ? 'no offer' : !holder ? 'bound' : holder === instance ? 'kept' : 'moved'}`,
    );
    // A coordinator that was held up can still send to an earlier holder.
    if (holder === instance || (holder && instance && this.isMissed(instance))) return;
    if (holder && !this.isMissed(holder))
      this.world.fail(
        'affinity',
        `${id} went to ${instance ?? 'any instance'}, though ${holder} holds "${key}" and lives.`,
      );
    if (instance) this.holders.set(subject, instance);
  }

  private isMissed(instance: string): boolean {
    const silentMs = this.world.clock.now() - (this.heardAtMs.get(instance) ?? Infinity);
    return this.missed.has(instance) || silentMs >= MISSED_AFTER_MS;
  }
}
