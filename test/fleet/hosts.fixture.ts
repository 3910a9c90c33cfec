import { readFileSync } from 'node:fs';
import { folderOf } from '../../apps/agent-gateway/src/folder.fixture.js';
import type { RealFleet } from '../support/real-fleet.js';

export type Hosting = Awaited<ReturnType<typeof hosting>>;

/** A gateway process whose gateway.json declares these agents, by name. Each has two attempts and no breaker. */
export async function hosting(
  fleet: RealFleet,
  hosted: Record<string, object>,
  {
    files = {},
    env = {},
    definitions: further = '',
  }: { files?: Record<string, string>; env?: Record<string, string>; definitions?: string } = {},
) {
  const documents = Object.entries(hosted).map(([name, document]) => ({ name, concurrency: 8, ...document }));
  const folder = await folderOf({ ...files, 'gateway.json': JSON.stringify(documents) });
  const definitions = documents.map(
    ({ name }) => `kind: Agent\nname: ${name}\nbreaker: false\nretry: { attempts: 2, backoff: 1ms }\n---\n`,
  );
  const space = await fleet.namespace(definitions.join('') + further);
  const gateway = await (
    await fleet.processes.gateway(folder, { MUSTER_NAMESPACE: space.name, ...env })
  ).ready();
  return {
    space,
    folder,
    gateway,
    /** Runs one task to its end. */
    async run(agent: string, input: unknown = null) {
      const run = await space.finish((await space.start({ agent, input })).id);
      const [step] = Object.values<any>(run.steps);
      return { ...run, attempts: step.attempts };
    },
    /** Starts a task that has one attempt, with these options of a step's. */
    async startWith(options: object, agent: string, input: unknown) {
      const steps = { only: { agent, ...options, retry: { attempts: 1 } } };
      await space.apply(JSON.stringify({ kind: 'Workflow', name: 'single', steps }));
      return space.start({ workflow: 'single', input });
    },
    /** All that a closed run's agents reported. */
    async progressOf(run: { id: string }): Promise<any[]> {
      const events: string = await space.read(`/v1/runs/${run.id}/stream`);
      return Array.from(events.matchAll(/^data: (.*)$/gm), ([, json]) => JSON.parse(json!).data);
    },
    async declarationOf(run: string) {
      return (await space.events(run)).find(({ data }) => data?.declaration)?.data.declaration;
    },
  };
}

/** A cancel reaches a running task with its next heartbeat. */
export const QUICK_HEARTBEAT = { lease: '1500ms' };

/** What careless conversions lose: order, emptiness, nulls, large integers, odd keys and odd characters. */
export const AWKWARD = JSON.parse(
  '{"z":[],"a":{},"nil":null,"big":9007199254740991,"tiny":1e-320,"__proto__":{"x":1},"":"$(id) `id` \\u0000 \\ud800 😀\\n"}',
);

export function isRunning(pid: number): boolean {
  try {
    process.kill(pid, 0);
    // An orphan stays a zombie where process 1 collects none.
    return process.platform !== 'linux' || !readFileSync(`/proc/${pid}/stat`, 'utf8').includes(') Z ');
  } catch {
    return false;
  }
}
