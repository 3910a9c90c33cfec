import type { Bus } from '#bus';
import type { Clock, HybridClock, Random } from '#clock';
import type { Limits, Logger } from '#contracts';
import type { Archive, Store } from '#store';
import type { Observer } from './observer.js';
import type { KeyRing } from './privacy/key-ring.js';
import type { Embedder } from './search/embedder.js';
import type { StoreClock } from './store-clock.js';

/** What a coordinator or a watchdog is given. It closes neither the store nor the bus. */
export interface Dependencies {
  store: Store;
  bus: Bus;
  archive?: Archive | undefined;
  embedder?: Embedder | undefined;
  clock: Clock;
  random: Random;
  logger: Logger;
  limits: Limits;
  /** The same for every service of a fleet. */
  partitions: number;
  /** Attempts from before this time are never cleared to start, since a backup doesn't know which of them have. */
  restoredAtMs?: number | undefined;
  /** Broker users that may answer for any agent, besides the bus's own. */
  trustedBrokerUsers?: readonly string[] | undefined;
  /** Master keys of 32 bytes. The first wraps new data keys. */
  encryptionKeys?: readonly Buffer[] | undefined;
  /** The Ed25519 key that seals evidence, in hex. Without it, each namespace makes its own. */
  evidenceKey?: string | undefined;
  observer?: Observer;
}

/** What the parts of one service share. Its clock follows the store's. */
export interface Surroundings extends Dependencies {
  /** Unique to this life of this service. */
  id: string;
  clock: StoreClock;
  hlc: HybridClock;
  keys: KeyRing;
  observer: Observer;
}
