import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { FleetStatus, RunView, TraceVerdict } from '#contracts';
import * as engine from '#engine';
import { type Store, STORED_FORMAT } from '#store';
import { eventually } from '../../support/eventually.js';
import { dumpRows, makeSchema } from './archive-dump.js';
import { type Manifest, type RecordedRun, writeLines } from './fixture.js';
import { LOG_KINDS } from './kinds.js';
import { OPEN_RUNS } from './open-runs.js';
import { takeReadings } from './readings.js';
import { dumpRedis } from './redis-dump.js';
import {
  closedRuns,
  frozenNamespace,
  NOWHERE,
  OTHER_LOGS,
  scheduleHasFired,
  unprotected,
  unsent,
} from './scenes.js';
import { type Places, ShiftedFleet } from './shifted-fleet.js';
import { Stage } from './stage.js';

/** Long ago, so that every run of the spec shows a fixture opening years after it was made. Just before a firing of the schedule. */
const BEGINS_AT_MS = Date.parse('2020-01-01T23:40:00Z');
/** Long enough for closed runs to leave Redis for the archive. */
const EIGHT_DAYS_MS = 8 * 24 * 3_600_000;

/** Plays the scenes on empty servers, and writes a fixture's files into the folder. */
export async function record(places: Places, folder: string): Promise<void> {
  const schema = await makeSchema(places.archiveUrl);
  const settings = {
    MUSTER_ENCRYPTION_KEYS: Buffer.alloc(32, 'fixture').toString('base64'),
    MUSTER_WEBHOOK_SECRET: 'fixture',
  };
  const allowed = { MUSTER_WEBHOOK_ALLOW: NOWHERE, MUSTER_PUSH_ALLOW: NOWHERE };
  const fleet = new ShiftedFleet(places, { ...settings, ...allowed });
  try {
    const { read, unread } = await play(fleet);
    const stages = [...read, ...unread];
    const readings = await Promise.all(read.map(takeReadings));
    const runs = await Promise.all(stages.map(withHeads));
    const manifest: Manifest = {
      format: STORED_FORMAT,
      recordedAtMs: fleet.clock.now(),
      namespaces: stages.map(({ namespace }) => namespace),
      settings,
    };
    writeLines(join(folder, 'manifest.jsonl'), [manifest]);
    writeLines(join(folder, 'runs.jsonl'), runs.flat());
    writeLines(join(folder, 'readings.jsonl'), readings.flat());
    writeLines(join(folder, 'redis.jsonl'), await dumpRedis(places.redisUrl));
    const statements = [...schema, ...(await dumpRows(places.archiveUrl))];
    writeFileSync(join(folder, 'archive.sql'), statements.map((statement) => `${statement};\n`).join(''));
    assert.deepEqual(fleet.errors, []);
  } finally {
    await fleet.stop();
  }
}

/** Answers the namespaces whose readings are kept, and those of which only the runs' chains and outcomes are. */
async function play(fleet: ShiftedFleet): Promise<{ read: Stage[]; unread: Stage[] }> {
  const open = (namespace: string) => new Stage(fleet, namespace).open();
  holdOutbox(fleet.store, 'crashed');
  fleet.setTime(BEGINS_AT_MS);
  await fleet.startCoordinator();
  const watchdog = await fleet.startWatchdog();

  const main = await open('default');
  await closedRuns(main, 'archived');
  await settle(main);
  fleet.setTime(BEGINS_AT_MS + EIGHT_DAYS_MS);
  await scheduleHasFired(main);
  await withoutKeys(main, unprotected);

  const compacted = await alwaysCompacting(async () => {
    const stage = await open('compacted');
    for (const scene of OTHER_LOGS) await scene(stage);
    return settle(stage);
  });
  const frozen = await new Stage(fleet, 'frozen').open('kind: Agent\nname: echo');
  await frozenNamespace(frozen);
  await closedRuns(main, 'recent');
  for (const scene of [...OTHER_LOGS, ...OPEN_RUNS]) await scene(main);
  await settle(main);
  await watchdog.stop();

  const crashed = await open('crashed');
  await unsent(crashed);
  // A watchdog has claimed the leases, and died.
  const now = fleet.clock.now();
  await fleet.store.namespace('default').claim('leases', now + 3 * 3_600_000, now + 3000, 100);
  return { read: [await settle(main), compacted], unread: [frozen, crashed] };
}

/** Waits until all that can happen by itself has. */
async function settle(stage: Stage): Promise<Stage> {
  const store = stage.fleet.store.namespace(stage.namespace);
  await eventually(async () => {
    assert.equal((await stage.get<FleetStatus>('/v1/status')).outbox, stage.owed);
    assert.equal(await store.count(engine.INDEX.unarchived), 0);
  });
  return stage;
}

/** Plays a scene through a second coordinator, which has no master key. */
async function withoutKeys(main: Stage, scene: (stage: Stage) => Promise<void>): Promise<void> {
  const stage = new Stage(new ShiftedFleet(main.fleet.places, {}), main.namespace, main.runs);
  stage.fleet.setTime(main.fleet.clock.now());
  try {
    await stage.fleet.startCoordinator();
    await scene(stage);
  } finally {
    await stage.fleet.stop();
  }
}

/** Logs that never close are replaced by a snapshot when they grow long. Meanwhile they are at every write. */
async function alwaysCompacting<Result>(work: () => Promise<Result>): Promise<Result> {
  const machines = new Set(LOG_KINDS.map(engine.machineOf));
  const originals = [...machines].map(
    (machine) => [machine, { wantsSnapshot: undefined, ...machine }] as const,
  );
  for (const machine of machines) machine.wantsSnapshot = () => true;
  try {
    return await work();
  } finally {
    for (const [machine, original] of originals) Object.assign(machine, original);
  }
}

/** Coordinators learn of nothing that goes into this namespace's outbox, so they send none of it. */
function holdOutbox(store: Store, held: string): void {
  const open = store.namespace.bind(store);
  store.namespace = (name) => {
    const view = open(name);
    if (name !== held) return view;
    const commit = view.commit.bind(view);
    view.commit = async (changes) => ({ ...(await commit(changes)), outbox: [] });
    view.claim = () => Promise.resolve([]);
    return view;
  };
}

const withHeads = (stage: Stage): Promise<RecordedRun[]> =>
  Promise.all(
    stage.runs.map(async (run) => {
      const { copies } = await stage.get<TraceVerdict>(`/v1/runs/${run.id}/verify`);
      assert.ok(copies[0]);
      const { closedAt } = await stage.get<RunView>(`/v1/runs/${run.id}`);
      return { ...run, head: copies[0].head, isOpen: closedAt === undefined };
    }),
  );
