import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import type { Readiness } from '#service';
import { eventually } from '../support/eventually.js';
import { api, type FleetOptions, ProcessFleet, type ServiceProcess } from '../support/process-fleet.js';
import { freshFolder } from '../support/services.js';
import { AGENTS_FOLDER, definitions, type Execution } from './workload.js';

export type Kind = 'coordinator' | 'watchdog' | 'gateway';

const FULL_SIZE = { coordinator: 2, watchdog: 2, gateway: 3 };
const READ_LIMIT_MS = 70_000;

/** The services as processes, and what can be seen of them from outside. */
export class Fleet {
  readonly services: Record<Kind, ServiceProcess[]> = { coordinator: [], watchdog: [], gateway: [] };
  /** Those that the present fault has aimed at. They alone may leave a call unanswered. */
  readonly struck = new Set<ServiceProcess>();
  private readonly processes: ProcessFleet;
  private readonly executionsFile: string;
  private readonly parsed: Execution[] = [];
  private parsedBytes = 0;
  private reads = 0;

  private constructor(
    options: FleetOptions,
    private readonly folder: string,
  ) {
    this.executionsFile = join(folder, 'executions.jsonl');
    writeFileSync(this.executionsFile, '');
    const env = { EXECUTIONS_FILE: this.executionsFile, MUSTER_SHUTDOWN_GRACE: '2s', ...options.env };
    this.processes = new ProcessFleet({ ...options, env });
  }

  /** Resolves once every service is ready and the workload's definitions are applied. */
  static async start(options: FleetOptions, size = FULL_SIZE): Promise<Fleet> {
    const fleet = new Fleet(options, await freshFolder());
    try {
      const kinds = Object.entries(size).flatMap(([kind, count]) => Array<Kind>(count).fill(kind as Kind));
      await Promise.all(kinds.map((kind) => fleet.add(kind)));
      const { url } = await fleet.one('coordinator').ready();
      const isPrivate = options.env?.MUSTER_ENCRYPTION_KEYS !== undefined;
      await eventually(() => api(url, fleet.token).apply(definitions(isPrivate)));
      await fleet.ready();
      return fleet;
    } catch (error) {
      await fleet.stop();
      throw error;
    }
  }

  get token(): string {
    return this.processes.token;
  }

  get all(): ServiceProcess[] {
    return Object.values(this.services).flat();
  }

  /** Each turn gives the next of its kind. */
  one(kind: Kind, turn = 0): ServiceProcess {
    const service = this.services[kind][turn % this.services[kind].length];
    assert(service, `The fleet has no ${kind}.`);
    return service;
  }

  async add(kind: Kind, env?: FleetOptions['env']): Promise<ServiceProcess> {
    const { processes } = this;
    const service = await (kind === 'gateway' ? processes.gateway(AGENTS_FOLDER, env) : processes[kind](env));
    this.services[kind].push(service);
    return service;
  }

  /** Throws if a service has ended, as nothing restarts one but a fault. */
  async ready(): Promise<void> {
    await Promise.all(this.all.map((service) => service.ready()));
  }

  /** Reads the API from any coordinator that answers. Undefined for a 404. */
  find<Body>(path: string): Promise<Body | undefined> {
    const ask = async (): Promise<Body | undefined> => {
      const response = await fetch(this.one('coordinator', this.reads++).url + path, {
        headers: { authorization: `Bearer ${this.token}` },
        signal: AbortSignal.timeout(READ_LIMIT_MS),
      });
      const text = await response.text();
      if (response.status === 404) return undefined;
      assert(response.ok, `GET ${path} answered ${response.status}: ${text}`);
      return JSON.parse(text) as Body;
    };
    return eventually(ask, { timeoutMs: READ_LIMIT_MS });
  }

  async read<Body>(path: string): Promise<Body> {
    const body = await this.find<Body>(path);
    assert(body, `GET ${path} answered 404.`);
    return body;
  }

  executions(): Execution[] {
    const log = readFileSync(this.executionsFile);
    const wholeBytes = log.lastIndexOf('\n') + 1;
    for (const line of log.toString('utf8', this.parsedBytes, wholeBytes).split('\n').slice(0, -1))
      this.parsed.push(JSON.parse(line) as Execution);
    this.parsedBytes = wholeBytes;
    return this.parsed;
  }

  /** An input for the agent `hold`, and what ends the tasks that were given it. */
  latch(): { input: { until: string }; open: () => void } {
    const until = join(this.folder, randomUUID());
    return { input: { until }, open: () => writeFileSync(until, '') };
  }

  async largestResidentBytes(): Promise<number> {
    const pids = this.all.map(({ pid }) => pid).join(',');
    const { stdout } = await promisify(execFile)('ps', ['-o', 'rss=', '-p', pids]);
    return Math.max(...stdout.split('\n').map(Number)) * 1024;
  }

  stop(): Promise<void> {
    return this.processes.stop();
  }
}

/** The reasons of the checks that keep a service from being ready, by their names. */
export async function complaints({ url }: ServiceProcess): Promise<Record<string, string>> {
  const response = await fetch(`${url}/readyz`, { signal: AbortSignal.timeout(5000) });
  const { checks } = (await response.json()) as Readiness;
  const failing = Object.entries(checks).flatMap(([name, check]) =>
    check.ok ? [] : [[name, check.reason] as const],
  );
  assert.equal(response.status, failing.length > 0 ? 503 : 200);
  return Object.fromEntries(failing);
}
