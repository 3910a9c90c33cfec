import { type Clock, within } from '#clock';
import { formatDuration, type Health, messageOf, type Readiness } from '#contracts';
import { maskPasswords } from './logger.js';

/** By the name of the dependency, such as `redis`. A check that throws has failed. */
export type Checks = Record<string, () => Health | Promise<Health>>;

const CHECK_LIMIT_MS = 2000;

export async function checkReadiness(clock: Clock, checks: Checks): Promise<Readiness> {
  const results = await Promise.all(
    Object.entries(checks).map(async ([name, check]) => [name, await run(clock, check)] as const),
  );
  return { ok: results.every(([, health]) => health.ok), checks: Object.fromEntries(results) };
}

async function run(clock: Clock, check: Checks[string]): Promise<Health> {
  const late = () => new Error(`no answer within ${formatDuration(CHECK_LIMIT_MS)}`);
  const health = await within(clock, CHECK_LIMIT_MS, Promise.resolve().then(check), late).catch(
    (error: unknown): Health => ({ ok: false, reason: messageOf(error) }),
  );
  // Anyone may read the answer.
  return health.ok ? health : { ok: false, reason: maskPasswords(health.reason) };
}
