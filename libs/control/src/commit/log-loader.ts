import { Refusal } from '#contracts';
import { type Policy, POLICY_LOG } from '#engine';
import type { NamespaceStore } from '#store';
import type { Surroundings } from '../dependencies.js';
import { LoadedLog } from '../logs/loaded-log.js';
import type { LogCache } from '../logs/log-cache.js';
import { isKeyUnavailable } from '../privacy/key-ring.js';
import { isUnavailable } from '../routines.js';
import { Draft } from './draft.js';
import type { Job } from './job.js';

const LOGS_LOADED_TOGETHER = 64;
const MAX_LOADED_BYTES = 32 * 1024 * 1024;

/** Finds the logs that one namespace's batches are decided on: in the cache, unless they are known to be behind the store. */
export class LogLoader {
  /** Every decision needs it, so it is kept apart from the cache. */
  readonly policyLog = new LoadedLog<Policy>(POLICY_LOG);
  private readonly behind = new Set<string>([POLICY_LOG]);

  constructor(
    private readonly namespace: string,
    private readonly store: NamespaceStore,
    private readonly surroundings: Surroundings,
    private readonly cache: LogCache,
  ) {}

  isBehind(log: string): boolean {
    return this.behind.has(log);
  }

  markBehind(log: string): void {
    this.behind.add(log);
  }

  /** The jobs' logs, or why they can't be read. Those that would make the batch too large are left out. */
  async load(jobs: Job[]): Promise<Map<string, LoadedLog | Refusal>> {
    const { clock, keys, observer } = this.surroundings;
    // A request can come before the first reading, and must not set deadlines by this machine's own time.
    if (!clock.isSet) await clock.follow();
    if (this.behind.has(POLICY_LOG)) await this.policyLog.catchUp(this.store);
    this.behind.delete(POLICY_LOG);
    const logs = new Map<string, LoadedLog | Refusal>([[POLICY_LOG, this.policyLog]]);
    const unread = new Map<string, LoadedLog>();
    for (const { log: id, command } of jobs) {
      if (logs.has(id) || unread.has(id)) continue;
      const cached = this.cache.get(this.namespace, id);
      // A run that is being started is most likely new, and the guard will tell if it isn't.
      const isUsable = !this.behind.has(id) && (cached !== undefined || command?.type === 'start');
      (isUsable ? logs : unread).set(id, cached ?? new LoadedLog(id, keys));
    }
    const pending = [...unread.values()];
    for (let bytes = 0; pending.length > 0 && bytes < MAX_LOADED_BYTES;) {
      const group = pending.splice(0, LOGS_LOADED_TOGETHER);
      for (const { id } of group) {
        // Out of the cache, so that a reading that fails half-way leaves nothing behind.
        this.cache.delete(this.namespace, id);
        this.behind.delete(id);
      }
      const results = await Promise.all(group.map((log) => log.catchUp(this.store).catch(unlessOutage)));
      group.forEach((log, index) => {
        logs.set(log.id, results[index] ?? log);
        bytes += log.bytes;
        if (isKeyUnavailable(results[index])) observer.keyMissed?.();
      });
    }
    return logs;
  }

  /** For a log that is exactly as committed. */
  keep(log: LoadedLog): void {
    if (log.id !== POLICY_LOG) this.cache.set(this.namespace, log);
  }

  /** For a draft that was not committed. Its events are in its log in memory already. */
  discard({ log, events }: Draft): void {
    if (events.length > 0) this.forget(log);
  }

  forget(log: LoadedLog): void {
    log.forget();
    if (log.id === POLICY_LOG) this.behind.add(POLICY_LOG);
    else this.cache.delete(this.namespace, log.id);
  }
}

function unlessOutage(error: unknown): Refusal {
  if (error instanceof Refusal && !isUnavailable(error)) return error;
  throw error;
}
