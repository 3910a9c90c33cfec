import type { Limits } from '#contracts';
import type { ServerReport } from '#store';
import type { GaugeMaker } from './fleet-gauges.js';

/** What Redis doesn't let be read is absent. */
export function redisGauges(make: GaugeMaker): (report: ServerReport, limits: Limits) => void {
  const used = make.gauge('muster_redis_memory_used_bytes', {}, 'The memory that Redis uses.');
  const budget = make.gauge(
    'muster_redis_memory_budget_bytes',
    {},
    'The use past which new runs are refused. Absent if Redis has no `maxmemory`.',
  );
  const durability = make.gauge(
    'muster_redis_durability_check_success',
    { check: ['fsync', 'eviction', 'replicas'] },
    "1 if Redis syncs every commit, never evicts, and has the replicas that a commit awaits. Absent if it won't tell.",
  );

  return (report, { maxMemoryPercent }) => {
    const { usedMemoryBytes, maxMemoryBytes, appendOnly, appendFsync, maxMemoryPolicy } = report;
    const { connectedReplicas, awaitedReplicas = 0 } = report;
    if (usedMemoryBytes !== undefined) used.set({}, usedMemoryBytes);
    if (maxMemoryBytes) budget.set({}, (maxMemoryBytes * maxMemoryPercent) / 100);
    const fsync = appendOnly === false ? 'never' : appendFsync;
    if (fsync !== undefined) durability.set({ check: 'fsync' }, Number(fsync === 'always'));
    if (maxMemoryPolicy !== undefined)
      durability.set({ check: 'eviction' }, Number(maxMemoryPolicy === 'noeviction'));
    if (connectedReplicas !== undefined)
      durability.set({ check: 'replicas' }, Number(connectedReplicas >= awaitedReplicas));
  };
}
