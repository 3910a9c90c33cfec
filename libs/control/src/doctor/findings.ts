import { type AgentView, type DoctorFinding, formatDuration, instanceCount, type Limits } from '#contracts';
import type { ServerReport } from '#store';

export const ok = (check: string, found: string): DoctorFinding => ({ check, status: 'ok', found });
export const warn = (check: string, found: string, remedy: string): DoctorFinding => ({
  check,
  status: 'warn',
  found,
  remedy,
});
export const fail = (check: string, found: string, remedy: string): DoctorFinding => ({
  check,
  status: 'fail',
  found,
  remedy,
});

const AGENTS_NAMED = 10;

function named(agents: { name: string }[]): string {
  const names = agents.slice(0, AGENTS_NAMED).map(({ name }) => name);
  return names.join(', ') + (agents.length > names.length ? ` and ${agents.length - names.length} more` : '');
}

export function version(
  check: string,
  program: string,
  found: string | undefined,
  least: string,
): DoctorFinding {
  if (found === undefined)
    return warn(check, `${program} doesn't tell its version.`, `Make sure that it is ${least} or later.`);
  const isRecent = found.localeCompare(least, 'en', { numeric: true }) >= 0;
  return isRecent
    ? ok(check, `${program} ${found}.`)
    : fail(check, `${program} ${found} is too old.`, `Upgrade to ${least} or later.`);
}

export function fsync({ appendOnly, appendFsync }: ServerReport): DoctorFinding {
  const remedy = 'Set "appendonly yes" and "appendfsync always" in redis.conf.';
  if (appendOnly === false)
    return fail('fsync', 'Redis keeps no append-only file, so a crash loses accepted runs.', remedy);
  if (appendFsync === undefined) return warn('fsync', "Redis doesn't let its appendfsync be read.", remedy);
  if (appendFsync === 'always') return ok('fsync', 'Redis syncs every commit to disk.');
  return fail(
    'fsync',
    `appendfsync is ${appendFsync}, so a power cut loses the latest accepted runs.`,
    remedy,
  );
}

export function eviction({ maxMemoryPolicy: policy }: ServerReport): DoctorFinding {
  const remedy = 'Set "maxmemory-policy noeviction" in redis.conf.';
  if (policy === undefined)
    return warn('eviction', "Redis doesn't let its maxmemory-policy be read.", remedy);
  if (policy === 'noeviction') return ok('eviction', 'Redis never evicts.');
  return fail('eviction', `maxmemory-policy is ${policy}, so a full Redis deletes Muster's keys.`, remedy);
}

export function memory(
  { maxMemoryBytes = 0, usedMemoryBytes = 0 }: ServerReport,
  limits: Limits,
): DoctorFinding {
  if (maxMemoryBytes === 0)
    return ok('memory', "Redis has no maxmemory, so only each namespace's byte budget bounds it.");
  const percent = Math.round((100 * usedMemoryBytes) / maxMemoryBytes);
  const found = `Redis uses ${percent}% of its maxmemory.`;
  if (percent < limits.maxMemoryPercent) return ok('memory', found);
  return warn(
    'memory',
    `${found} New runs are refused.`,
    'Raise maxmemory, or shorten the retention of closed runs.',
  );
}

export function replicas({ connectedReplicas = 0, awaitedReplicas = 0 }: ServerReport): DoctorFinding {
  const found = `Redis has ${connectedReplicas} replicas, and a commit waits for ${awaitedReplicas}.`;
  if (connectedReplicas < awaitedReplicas)
    return fail('replicas', found, 'Bring a replica back, or lower MUSTER_REDIS_REPLICAS.');
  if (connectedReplicas === 0 || awaitedReplicas > 0) return ok('replicas', found);
  return warn(
    'replicas',
    `${found} A failover can lose accepted runs.`,
    'Set MUSTER_REDIS_REPLICAS=1 on the coordinators.',
  );
}

/** Each service says how many partitions it believes in. */
export function services(coordinators: string[], watchdogs: string[]): DoctorFinding {
  if (watchdogs.length === 0)
    return fail(
      'services',
      'No watchdog is running, so no deadline fires.',
      'Start one with "muster watchdog".',
    );
  const counts = new Set([...coordinators, ...watchdogs]);
  if (counts.size === 1)
    return ok('services', `Coordinators: ${coordinators.length}. Watchdogs: ${watchdogs.length}.`);
  const found = `The services disagree on the number of partitions: ${[...counts].join(', ')}.`;
  return fail('services', found, 'Give every coordinator and watchdog the same MUSTER_PARTITIONS.');
}

export function clocks(skewMs: number, agents: AgentView[], { maxSkewMs }: Limits): DoctorFinding {
  const skewed = agents.filter(({ instances }) =>
    instances.some((instance) => instance.skewMs !== undefined),
  );
  const troubles = [
    Math.abs(skewMs) > maxSkewMs &&
      `This coordinator's clock differs from Redis's by ${formatDuration(Math.abs(skewMs))}.`,
    skewed.length > 0 && `These agents have an instance whose clock is off: ${named(skewed)}.`,
  ].filter((trouble) => trouble !== false);
  if (troubles.length > 0)
    return warn('clocks', troubles.join(' '), 'Run a time service, such as chrony, on those hosts.');
  return ok(
    'clocks',
    `This coordinator is within ${formatDuration(maxSkewMs)} of Redis, and so is every instance.`,
  );
}

export function consumers(agents: AgentView[]): DoctorFinding {
  const unserved = agents.filter((agent) => instanceCount(agent) === 0);
  if (unserved.length === 0) return ok('consumers', `Each of the ${agents.length} agents has a consumer.`);
  const remedy = 'Start a gateway that hosts them, with this namespace as its MUSTER_NAMESPACE.';
  return warn('consumers', `Nobody consumes the queues of these agents: ${named(unserved)}.`, remedy);
}
