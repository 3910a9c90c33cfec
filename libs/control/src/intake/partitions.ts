import { hash } from 'node:crypto';
import { type Consumer, partitionQueue } from '#bus';
import { randomHex } from '#clock';
import { type Health, RUN_ID } from '#contracts';
import { PARTITION_DIGITS } from '#engine';
import type { Surroundings } from '../dependencies.js';

export const COORDINATORS = 'coordinators';
export const WATCHDOGS = 'watchdogs';
export const PRESENCE_INTERVAL_MS = 1000;
export const PRESENCE_LASTS_MS = 3500;

/** How long new runs go to one partition, before the next has its turn. */
const TURN_MS = 10_000;
const RUN_ID_DIGITS = 24;

/** A run's first digits give its partition. The few other logs all go to partition 0. */
export const partitionOf = (log: string, partitions: number): number =>
  RUN_ID.test(log) ? Number.parseInt(log.slice(0, PARTITION_DIGITS), 16) % partitions : 0;

/** Rendezvous hashing, with a cap so that few partitions still spread evenly. Every member gets the same answer. */
export function partitionsOf(member: string, members: string[], partitions: number): number[] {
  const cap = Math.ceil(partitions / members.length);
  const owned = new Map(members.map((one) => [one, [] as number[]]));
  for (let partition = 0; partition < partitions; partition++) {
    const bids = [...owned]
      .filter(([, own]) => own.length < cap)
      .map(([one, own]) => ({ own, bid: hash('sha1', `${one} ${partition}`) }));
    bids.reduce((best, next) => (next.bid > best.bid ? next : best)).own.push(partition);
  }
  return owned.get(member) ?? [];
}

/** Consumes this coordinator's share of the partitions. The shares serve the caches alone: any overlap is safe. */
export class Partitions {
  private readonly consumers = new Map<number, Consumer>();
  private hasShared = false;

  constructor(
    private readonly surroundings: Surroundings,
    private readonly consume: (queue: string) => Consumer,
  ) {}

  /**
   * An id in one of this coordinator's partitions, so that its cache will hold the run. Runs that start at about
   * the same time get the same one, since replies can share a message only if they share a queue.
   */
  newRunId(): string {
    const { clock, random, partitions } = this.surroundings;
    const own = [...this.consumers.keys()];
    const partition = own[Math.floor(clock.now() / TURN_MS) % own.length];
    if (partition === undefined) return randomHex(random, RUN_ID_DIGITS);
    const lead =
      partition + partitions * Math.floor(random() * Math.floor(16 ** PARTITION_DIGITS / partitions));
    return (
      lead.toString(16).padStart(PARTITION_DIGITS, '0') + randomHex(random, RUN_ID_DIGITS - PARTITION_DIGITS)
    );
  }

  consumes(log: string): boolean {
    return this.consumers.has(partitionOf(log, this.surroundings.partitions));
  }

  get isConsuming(): boolean {
    return [...this.consumers.values()].every(({ isActive }) => isActive);
  }

  health(): Health {
    return this.hasShared && this.isConsuming
      ? { ok: true }
      : { ok: false, reason: 'The coordinator is not consuming its partitions.' };
  }

  /** A coordinator that can't reach the broker keeps quiet, so that the others take over its share. */
  async share(): Promise<void> {
    const { id, store, bus, clock, partitions } = this.surroundings;
    if (!bus.health().ok) return;
    await store.announce(COORDINATORS, id, String(partitions), clock.now(), clock.now() + PRESENCE_LASTS_MS);
    const members = new Set([id, ...(await store.present(COORDINATORS, clock.now())).keys()]);
    await this.keep(partitionsOf(id, [...members], partitions));
    this.hasShared = true;
  }

  async leave(): Promise<void> {
    const { id, store, clock } = this.surroundings;
    await this.keep([]);
    await store.announce(COORDINATORS, id, '', clock.now(), clock.now() - 1);
  }

  private async keep(wanted: number[]): Promise<void> {
    for (const partition of wanted) {
      if (!this.consumers.has(partition))
        this.consumers.set(partition, this.consume(partitionQueue(partition)));
    }
    const unwanted = [...this.consumers].filter(([partition]) => !wanted.includes(partition));
    for (const [partition] of unwanted) this.consumers.delete(partition);
    await Promise.all(unwanted.map(([, consumer]) => consumer.cancel()));
  }
}
