import assert from 'node:assert/strict';
import { randomBytes } from 'node:crypto';
import { setTimeout as pause } from 'node:timers/promises';
import type { TraceVerdict } from '#contracts';
import { later } from '../../libs/store/src/redis/servers.fixture.js';
import { eventually } from '../support/eventually.js';
import { findPostgres, startPostgres } from '../support/postgres.js';
import { type Proxy, startProxy } from '../support/proxy.js';
import { freshFolder } from '../support/services.js';
import { cutRepeatedly, type Fault, FAULTS } from './faults.js';
import type { Scene } from './scene.js';
import { type Pair, plainPair } from './servers.js';

export interface ArchivingPair extends Pair {
  archiveProxy: Proxy;
}

const OUTAGE_MS = 12_000;
const ARCHIVED_LIMIT_MS = 90_000;
const ALSO_MET_HERE = ['kill-coordinator', 'kill-watchdog', 'kill-gateway', 'kill-redis'];

/** Its runs are encrypted, pass files from step to step, and leave Redis for PostgreSQL soon after they close. */
export async function archivingPair(): Promise<ArchivingPair> {
  const [pair, postgres] = await Promise.all([plainPair(), findPostgres().then(startPostgres)]);
  later(() => postgres.stop());
  const archiveProxy = await startProxy(postgres.url);
  later(archiveProxy.close);
  const env = {
    MUSTER_ARCHIVE_URL: archiveProxy.url,
    MUSTER_ARCHIVE_AFTER: '2s',
    MUSTER_BLOB_STORE: await freshFolder(),
    MUSTER_ENCRYPTION_KEYS: randomBytes(32).toString('base64'),
    PASSES_FILES: 'yes',
  };
  return { ...pair, archiveProxy, env };
}

/** Waits until the archive alone has each run that was accepted so far, and has it intact. */
async function allArchived({ clients, fleet }: Scene): Promise<void> {
  const left = new Set(clients.accepted.keys());
  const look = async (): Promise<void> => {
    for (const run of left) {
      const { copies } = await fleet.read<TraceVerdict>(`/v1/runs/${run}/verify`);
      const found = copies.map(({ home, fault }) => fault ?? home).join(', ');
      assert(found === 'archive', `Run ${run} is not in the archive alone: ${found}.`);
      left.delete(run);
    }
  };
  await eventually(look, { timeoutMs: ARCHIVED_LIMIT_MS });
}

export const ARCHIVE_FAULTS: Fault<ArchivingPair>[] = [
  ...FAULTS.filter(({ name }) => ALSO_MET_HERE.includes(name)).map((fault) => ({
    ...fault,
    name: `${fault.name}-archiving`,
    isShort: false,
  })),
  {
    name: 'cut-archive',
    does: 'Every connection to PostgreSQL is reset, several times',
    seconds: 5,
    apply: (_scene, { archiveProxy }) => cutRepeatedly(archiveProxy),
  },
  {
    name: 'half-open-archive',
    does: 'PostgreSQL falls silent, and runs go on. Afterwards every run of the stage reaches it intact',
    seconds: 30,
    async apply(scene, { archiveProxy }) {
      archiveProxy.blackhole();
      await pause(OUTAGE_MS);
      await scene.drained();
      archiveProxy.heal();
      await allArchived(scene);
    },
  },
];
