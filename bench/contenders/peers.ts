// Peers are plain JavaScript and are loaded only when they start, so nothing else needs their packages.
import type { Contender, Session } from '../contender.js';
import type { Site } from '../site.js';
import { installPackages, installTemporal } from './install.js';

async function startPeer(name: string, site: Site, ...more: unknown[]): Promise<Session> {
  const peer = (await import(`./${name}/session.js`)) as { start(...args: unknown[]): Promise<Session> };
  return peer.start(site, ...more);
}

export const PEERS: Contender[] = [
  {
    name: 'bullmq',
    about: 'BullMQ flows on the same Redis: bulk adds, concurrency 300, finished jobs removed, no HTTP.',
    unusedServers: ['RabbitMQ'],
    prepare: () => installPackages('bullmq'),
    start: (site) => startPeer('bullmq', site),
  },
  {
    name: 'langgraph',
    about: 'LangGraph JS in one process, each step checkpointed to SQLite with an fsync. 50 runs open.',
    fewRunsOpen: 50,
    unusedServers: ['Redis', 'RabbitMQ'],
    prepare: () =>
      installPackages('@langchain/langgraph', '@langchain/langgraph-checkpoint-sqlite', 'better-sqlite3'),
    start: (site) => startPeer('langgraph', site),
  },
  {
    name: 'temporal',
    about:
      "Temporal's development server on a SQLite file, which is not its production set-up. 20 runs open.",
    fewRunsOpen: 20,
    unusedServers: ['Redis', 'RabbitMQ'],
    prepare: async () => ({
      ...(await installPackages('@temporalio/client', '@temporalio/worker')),
      'Temporal CLI': (await installTemporal()).version,
    }),
    start: async (site) => startPeer('temporal', site, (await installTemporal()).file),
  },
];
