import { Counter, Gauge, type Registry } from 'prom-client';
import { type Observer, PATROL_NAMES } from '#control';

/** Every series is there from the start, at 0, so that an alert sees its first rise. */
export class WatchdogMetrics implements Observer {
  private readonly actions: Counter<'patrol'>;
  private readonly failures: Counter<'patrol'>;
  private readonly repairs: Counter;
  private readonly unarchived: Gauge<'namespace' | 'status'>;

  constructor(registry: Registry) {
    const registers = [registry];
    this.actions = new Counter({
      name: 'muster_watchdog_actions_total',
      help: 'Things that a patrol acted on.',
      labelNames: ['patrol'],
      registers,
    });
    this.failures = new Counter({
      name: 'muster_watchdog_failures_total',
      help: 'Passes of a patrol that failed.',
      labelNames: ['patrol'],
      registers,
    });
    this.repairs = new Counter({
      name: 'muster_watchdog_repairs_total',
      help: 'Differences between the runs and their slots, timers and indexes that the audit repaired.',
      registers,
    });
    this.unarchived = new Gauge({
      name: 'muster_unarchived_runs',
      help: 'Closed runs that the archive lacks: those that wait for it, and those that are set aside.',
      labelNames: ['namespace', 'status'],
      registers,
    });
    for (const patrol of PATROL_NAMES) {
      this.actions.inc({ patrol }, 0);
      this.failures.inc({ patrol }, 0);
    }
  }

  patrolled(patrol: string, _namespace: string, count: number): void {
    if (count === 0) return;
    this.actions.inc({ patrol }, count);
    if (patrol === 'audit') this.repairs.inc(count);
  }

  archiveBacklog(namespace: string, { waiting, setAside }: { waiting: number; setAside: number }): void {
    this.unarchived.set({ namespace, status: 'waiting' }, waiting);
    this.unarchived.set({ namespace, status: 'set-aside' }, setAside);
  }

  patrolFailed(patrol: string): void {
    this.failures.inc({ patrol });
  }
}
