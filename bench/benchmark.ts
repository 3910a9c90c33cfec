import { arch, availableParallelism, cpus, loadavg, release, totalmem, type } from 'node:os';
import type { Contender } from './contender.js';
import { bare } from './contenders/bare/bare.js';
import { muster } from './contenders/muster/muster.js';
import { PEERS } from './contenders/peers.js';
import type { Site } from './site.js';
import { type Standing, standings } from './targets.js';
import { type Plan, type Results, Trial } from './trial.js';
import { packageVersions, versionOf } from './versions.js';
import { chains, fanout, large, latency, lone, paced, slow } from './workloads/compared.js';
import { runPage } from './workloads/console.js';
import { crowd, deadlines } from './workloads/crowded.js';
import { footprint, scale, soak } from './workloads/growth.js';
import { search } from './workloads/search.js';
import { musterFor, type Workload } from './workloads/workload.js';

const MUSTER = muster();
const ROOT = new URL('..', import.meta.url);

export const CONTENDERS: Contender[] = [MUSTER, bare, ...PEERS];
export const WORKLOADS: Workload[] = [
  ...[chains, lone, fanout, large, latency, paced, slow],
  ...[scale, footprint, crowd, deadlines, search, runPage, soak],
];

export interface Report extends Results {
  startedAt: string;
  elapsedSeconds: number;
  machine: { system: string; cpu: string; cores: number; memoryGb: number; loadAtStart: number };
  versions: Record<string, string>;
  plan: Omit<Plan, 'say'>;
  /** How each that took part was set up. */
  contenders: Record<string, string>;
  targets: Standing[];
  /** Why, by contender. */
  skipped: Record<string, string>;
  /** Why, by workload. */
  failed: Record<string, string>;
}

/** A workload that fails is reported, and the others go on. */
export async function runBenchmark(site: Site, plan: Plan): Promise<Report> {
  const startedAtMs = Date.now();
  const report = emptyReport(site, plan);
  const ready = await prepareContenders(plan, report);
  const done = new Set<Workload['run']>();

  for (const workload of WORKLOADS.filter(({ name }) => plan.workloads.includes(name))) {
    const contenders = ready.filter((contender) => takesPart(contender, workload));
    if (contenders.length === 0 || done.has(workload.run)) continue;
    done.add(workload.run);
    const trial = new Trial(workload.name, plan, site, report);
    try {
      await site.clear();
      const entering = contenders.map((contender) => (contender === MUSTER ? musterFor(trial) : contender));
      await workload.run(trial, entering).finally(() => trial.end());
    } catch (error) {
      report.failed[workload.name] = explain(error);
      plan.say(`FAILED ${workload.name}: ${explain(error)}`);
    }
  }
  // A shrunk workload is not the one that a target speaks of.
  const targets = standings(plan.shrink === 1 ? report.figures : []);
  return { ...report, targets, elapsedSeconds: (Date.now() - startedAtMs) / 1000 };
}

export function takesPart(contender: Contender, { among }: Workload): boolean {
  if (among === 'muster') return contender === MUSTER;
  return among === 'all' || contender.fewRunsOpen === undefined;
}

async function prepareContenders(plan: Plan, report: Report): Promise<Contender[]> {
  const workloads = WORKLOADS.filter(({ name }) => plan.workloads.includes(name));
  const ready = [];
  for (const contender of CONTENDERS) {
    const { name, about } = contender;
    if (!plan.contenders.includes(name) || !workloads.some((it) => takesPart(contender, it))) continue;
    try {
      Object.assign(report.versions, await contender.prepare?.());
      report.contenders[name] = about;
      ready.push(contender);
    } catch (error) {
      report.skipped[name] = explain(error);
      plan.say(`SKIPPED ${name}: ${explain(error)}`);
    }
  }
  return ready;
}

function emptyReport(site: Site, { say, ...plan }: Plan): Report {
  return {
    startedAt: new Date().toISOString(),
    elapsedSeconds: 0,
    machine: {
      system: `${type()} ${release()} ${arch()}`,
      cpu: cpus()[0]?.model ?? 'unknown',
      cores: availableParallelism(),
      memoryGb: Math.round(totalmem() / 1e9),
      loadAtStart: loadavg()[0] ?? 0,
    },
    versions: {
      Muster: versionOf(ROOT),
      Node: process.versions.node,
      ...site.versions,
      ...packageVersions(ROOT, ['amqplib', 'ioredis']),
    },
    plan,
    contenders: {},
    targets: [],
    figures: [],
    checkedOutputs: {},
    skipped: {},
    failed: {},
  };
}

/** The message, and those of its causes. */
function explain(error: unknown): string {
  if (!(error instanceof Error)) return String(error);
  return error.cause === undefined ? error.message : `${error.message}: ${explain(error.cause)}`;
}
