import { HybridClock, randomHex } from '#clock';
import type { Dependencies, Surroundings } from './dependencies.js';
import { KeyRing } from './privacy/key-ring.js';
import { StoreClock } from './store-clock.js';

export const FOLLOW_CLOCK_EVERY_MS = 2000;

export function surround(dependencies: Dependencies): Surroundings {
  const id = randomHex(dependencies.random, 8);
  const clock = new StoreClock(dependencies.clock, dependencies.store);
  return {
    ...dependencies,
    id,
    clock,
    hlc: new HybridClock(clock, id),
    keys: new KeyRing(dependencies.encryptionKeys ?? [], dependencies.random),
    observer: dependencies.observer ?? {},
  };
}
