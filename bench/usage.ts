import { execFileSync } from 'node:child_process';
import { existsSync, readFileSync } from 'node:fs';
import type { Sample } from './figures.js';
import type { Site } from './site.js';

/** Linux reports CPU time in hundredths of a second, whatever the kernel's own tick. */
const MICROSECONDS_PER_TICK = 10_000;

/** Running totals of what the processes have used. CPU time is left out where there is no /proc. */
export async function usageSoFar(
  site: Site,
  pids: Record<string, number>,
  unusedServers: string[] = [],
): Promise<Sample> {
  const info = await site.redisInfo();
  const processes: Record<string, number> = existsSync('/proc/self/stat')
    ? { ...pids, driver: process.pid, ...site.pids }
    : {};
  const totals = {
    ...Object.fromEntries(Object.entries(processes).map(([role, pid]) => [`${role} CPU µs`, cpuTime(pid)])),
    // Those that scripts call count too.
    'Redis commands': info('total_commands_processed'),
    'Redis bytes in': info('total_net_input_bytes'),
    'Redis bytes out': info('total_net_output_bytes'),
    'Redis bytes to disk': info('aof_current_size'),
  };
  return Object.fromEntries(
    Object.entries(totals).filter(([name]) => !unusedServers.some((server) => name.startsWith(server))),
  );
}

export const usagePerStep = (before: Sample, after: Sample, steps: number): Sample =>
  Object.fromEntries(
    Object.entries(after).map(([name, total]) => [
      `${name} per step`,
      (total - (before[name] ?? NaN)) / steps,
    ]),
  );

/** In microseconds, of all threads, in user and kernel mode. */
function cpuTime(pid: number): number {
  const stat = readFileSync(`/proc/${pid}/stat`, 'utf8');
  // The program's name comes before these fields, and may hold spaces.
  const [userTicks, kernelTicks] = stat.slice(stat.lastIndexOf(')')).split(' ').slice(12);
  return (Number(userTicks) + Number(kernelTicks)) * MICROSECONDS_PER_TICK;
}

export function residentBytes(pid: number): number {
  const status = `/proc/${pid}/status`;
  const kibibytes = existsSync(status)
    ? /^VmRSS:\s*(\d+)/m.exec(readFileSync(status, 'utf8'))?.[1]
    : execFileSync('ps', ['-o', 'rss=', '-p', String(pid)], { encoding: 'utf8' });
  return Number(kibibytes) * 1024;
}
