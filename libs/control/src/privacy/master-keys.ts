import { type KeysView, Refusal } from '#contracts';
import type { Commons } from '../commit/space.js';
import { type KeyHome, keyHomesOf } from './key-homes.js';
import { KEY_INDEX, type KeyRing, masterOf } from './key-ring.js';

const REWRAPPED_TOGETHER = 200;

/** One call rewraps about this many, so that it answers soon. */
const MAX_REWRAPPED = 20_000;

export function requireKeys(keys: KeyRing, action: string): KeyRing {
  if (keys.isSet) return keys;
  throw new Refusal(
    'no-encryption-key',
    `There is no key to ${action}: the coordinator has no MUSTER_ENCRYPTION_KEYS, so it encrypts nothing.`,
  );
}

export async function countKeysIn(home: KeyHome, keys: KeyRing): Promise<KeysView> {
  const indexes = [KEY_INDEX.all, ...keys.ids.map(KEY_INDEX.wrappedBy)];
  const [all = 0, ...counts] = await home.countKeyed(indexes);
  return {
    items: keys.ids.map((id, at) => ({ id, dataKeys: counts[at] ?? 0 })),
    unreadable: counts.reduce((left, count) => left - count, all),
  };
}

/** The master keys, which serve all namespaces. */
export class MasterKeys {
  constructor(private readonly commons: Commons) {}

  async status(): Promise<KeysView> {
    const { keys } = this.commons.surroundings;
    const views = await Promise.all((await this.homes()).map((home) => countKeysIn(home, keys)));
    const parked = (await this.commons.parking.wrappedKeys()).map(masterOf);
    const sum = (own: number, of: (view: KeysView) => number): number =>
      views.reduce((total, view) => total + of(view), own);
    return {
      items: keys.ids.map((id, at) => ({
        id,
        dataKeys: sum(
          parked.filter((master) => master === id).length,
          ({ items }) => items[at]?.dataKeys ?? 0,
        ),
      })),
      unreadable: sum(
        parked.filter((master) => !keys.ids.includes(master)).length,
        (view) => view.unreadable,
      ),
    };
  }

  /** Wraps data keys anew with the first master key. No log is read or written. Repeat it until the others wrap none. */
  async rotate(): Promise<KeysView> {
    const { surroundings, parking } = this.commons;
    const keys = requireKeys(surroundings.keys, 'rotate');
    let rewrapped = await parking.rewrap();
    for (const home of await this.homes()) {
      for (const master of keys.ids.slice(1)) {
        for (let count = 1; count > 0 && rewrapped < MAX_REWRAPPED; rewrapped += count)
          count = await rewrapSome(home, keys, master);
      }
    }
    surroundings.observer.keysRewrapped?.(rewrapped);
    return this.status();
  }

  private async homes(): Promise<KeyHome[]> {
    const { surroundings } = this.commons;
    return (await surroundings.store.namespaces()).flatMap((name) => keyHomesOf(name, surroundings));
  }
}

async function rewrapSome(home: KeyHome, keys: KeyRing, master: string): Promise<number> {
  const logs = await home.keyed(KEY_INDEX.wrappedBy(master), REWRAPPED_TOGETHER);
  const swaps = await Promise.all(
    logs.map(async (log) => {
      const from = (await home.dataKey(log))?.wrapped;
      return from === undefined ? [] : { log, from, to: keys.rewrap(from, log) };
    }),
  );
  return logs.length === 0 ? 0 : home.swapDataKeys(swaps.flat());
}
