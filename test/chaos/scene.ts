import assert from 'node:assert/strict';
import { setTimeout as pause } from 'node:timers/promises';
import { type Page, PRIORITY, type RunSummary, type RunView } from '#contracts';
import { eventually } from '../support/eventually.js';
import type { ServiceProcess } from '../support/process-fleet.js';
import type { Clients } from './clients.js';
import { complaints, type Fleet, type Kind } from './fleet.js';

export type Dependency = 'rabbitmq' | 'redis';

const USERS: Record<Dependency, Kind[]> = {
  rabbitmq: ['coordinator', 'watchdog', 'gateway'],
  redis: ['coordinator', 'watchdog'],
};
/** A silent connection to the broker is given up after three heartbeats of 5 s. */
const NOTICE_LIMIT_MS = 25_000;
const DRAIN_LIMIT_MS = 60_000;
/** Enough to pass through most partitions and gateways. */
const FRESH_RUNS = 10;
const BURST_RUNS = 20;

/** What a fault can do to the fleet and ask of it. */
export class Scene {
  /** The dependency that readiness has been seen to name. */
  named: Dependency | undefined;
  /** From the fault's end until every service was ready, and runs submitted since had completed. */
  flowMs: number | undefined;
  /** From the fault's end until the runs that were open then had closed. */
  drainMs: number | undefined;
  private backMs = 0;
  private flowing: Promise<void> | undefined;

  constructor(
    readonly fleet: Fleet,
    readonly clients: Clients,
  ) {}

  /** Adds a burst of runs, so that at any pace the fault finds tasks at every point of their way. */
  async busy(): Promise<void> {
    const before = this.fleet.executions().length;
    await Promise.all(Array.from({ length: BURST_RUNS }, () => this.clients.sum()));
    await eventually(() => assert(this.fleet.executions().length >= before + BURST_RUNS, 'No work flows.'));
  }

  /** The first of a kind, unless one is given. */
  strike(target: Kind | ServiceProcess): ServiceProcess {
    const service = typeof target === 'string' ? this.fleet.one(target) : target;
    this.fleet.struck.add(service);
    return service;
  }

  /** Waits until each service that uses the dependency names it in `/readyz`, and for `leastMs` in any case. */
  async down(dependency: Dependency, leastMs: number, kinds = USERS[dependency]): Promise<void> {
    const names = async (kind: Kind, service: ServiceProcess): Promise<void> => {
      assert(dependency in (await complaints(service)), `A ${kind}'s readiness does not name ${dependency}.`);
    };
    const noticed = kinds.flatMap((kind) =>
      this.fleet.services[kind].map((one) =>
        eventually(() => names(kind, one), { timeoutMs: NOTICE_LIMIT_MS }),
      ),
    );
    await Promise.all([...noticed, pause(leastMs)]);
    this.named = dependency;
  }

  /** Has long tasks under way while `work` is done, then lets them end. Answers how often their handlers were entered. */
  async withLongTasks(count: number, work: () => Promise<void>): Promise<number> {
    const { input, open } = this.fleet.latch();
    const runs = await Promise.all(
      Array.from({ length: count }, () => this.clients.submit({ agent: 'hold', input })),
    );
    const entered = (): number => this.fleet.executions().filter(({ run }) => runs.includes(run)).length;
    try {
      await eventually(() => assert(entered() >= count, 'The long tasks did not start.'));
      await work();
      await this.flows();
    } finally {
      open();
    }
    for (const run of runs) {
      const { steps } = await this.completed(run);
      assert.equal(steps.hold?.attempts, 1, `A long task took ${String(steps.hold?.attempts)} attempts.`);
    }
    return entered();
  }

  /** The first call marks the fault's end. Its runs have priority, or they would time the backlog and not the recovery. */
  flows(): Promise<void> {
    this.backMs ||= performance.now();
    const fresh = async () => this.completed(await this.clients.sum(PRIORITY.max));
    return (this.flowing ??= Promise.all([
      this.fleet.ready(),
      ...Array.from({ length: FRESH_RUNS }, fresh),
    ]).then(() => {
      this.flowMs = performance.now() - this.backMs;
    }));
  }

  /** Waits for the backlog too, so that the next fault can't mend what this one has left stuck. */
  async recovered(): Promise<void> {
    const backlog = this.drained().then(() => (this.drainMs = performance.now() - this.backMs));
    await Promise.all([this.flows(), backlog]);
  }

  /** Waits for every run that is open now to close. */
  async drained(): Promise<void> {
    const sinceMs = performance.now();
    const noneOlder = async (): Promise<void> => {
      for (const state of ['submitted', 'working']) {
        const query = `state=${state}&limit=1&olderThan=${Math.ceil(performance.now() - sinceMs) + 1}ms`;
        const [run] = (await this.fleet.read<Page<RunSummary>>(`/v1/runs?${query}`)).items;
        assert(!run, `Run ${String(run?.id)} is still ${state}.`);
      }
    };
    await eventually(noneOlder, { timeoutMs: DRAIN_LIMIT_MS });
  }

  private async completed(id: string): Promise<RunView> {
    const run = await this.fleet.read<RunView>(`/v1/runs/${id}?wait=60s`);
    assert(run.state === 'completed', `Run ${id} is ${run.state}: ${JSON.stringify(run.error ?? run.steps)}`);
    return run;
  }
}
