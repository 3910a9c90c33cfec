import { formatTime, type Hello, HELLO_INTERVAL_MS, type InstanceView, type Refusal } from '#contracts';
import { refusalOfSender, unknownAgent } from '#engine';
import type { Space } from '../commit/space.js';
import type { Surroundings } from '../dependencies.js';
import type { Trust } from './senders.js';

const PRESENCE_LASTS_MS = 3 * HELLO_INTERVAL_MS;

/** A gate keeps to its last capacity for this long, so that a restart or an outage doesn't empty its backlog. */
const CAPACITY_LASTS_MS = 300_000;

/** Besides one task for each slot, as many again may be on their way, up to this many. */
const MAX_TASKS_AHEAD = 64;

const groupOf = (namespace: string, agent: string): string => `instances:${namespace}:${agent}`;
const believersOf = (namespace: string): string => `believers:${namespace}`;

const addresseesOf = (space: Space, agent: string): string => `addressees:${space.name}:${agent}`;

export async function presentInstances(
  { store, clock }: Surroundings,
  namespace: string,
  agent: string,
): Promise<InstanceView[]> {
  const present = await store.present(groupOf(namespace, agent), clock.now());
  return [...present.values()].map((text) => JSON.parse(text) as InstanceView);
}

export const instancesOf = ({ commons, name }: Space, agent: string): Promise<InstanceView[]> =>
  presentInstances(commons.surroundings, name, agent);

/** The agents that have an instance which declares a world model. */
export const believersIn = async ({ store, clock }: Surroundings, namespace: string): Promise<string[]> => [
  ...(await store.present(believersOf(namespace), clock.now())).keys(),
];

/** Notes that tasks may be waiting in an instance's own queue. */
export function noteAddressee(space: Space, agent: string, instance: string): Promise<void> {
  const { store, clock, limits } = space.commons.surroundings;
  const now = clock.now();
  return store.announce(addresseesOf(space, agent), instance, '', now, now + limits.affinityIdleMs);
}

/**
 * An instance's own queue dies with its connection. The queue patrol would make up for that only once the agent's
 * queue is empty, which under a steady load is never.
 */
async function resendWhatQueuesLost(space: Space, hello: Hello, instances: InstanceView[]): Promise<void> {
  const { store, clock } = space.commons.surroundings;
  const { agent } = hello;
  const group = addresseesOf(space, agent);
  const now = clock.now();
  const lost = await store.present(group, now);
  for (const { instance, affinity } of instances) {
    // The hello itself counts, though the next one may have been noted already.
    if (instance === hello.instance ? hello.affinity : affinity) lost.delete(instance);
  }
  if (lost.size === 0) return;
  await space.store.resendUnbegun(agent, now, 0, Number.MAX_SAFE_INTEGER);
  await Promise.all([...lost.keys()].map((instance) => store.announce(group, instance, '', now, now - 1)));
}

/** Notes an instance, and tells its agent's gate how much all instances can take. */
export async function hearHello(
  space: Space,
  hello: Hello,
  sender: Trust,
  stampAheadMs: number | undefined,
): Promise<Refusal | undefined> {
  const { store, clock, limits } = space.commons.surroundings;
  const { agent, instance, build, slots, affinity, clockMs, worldModel } = hello;
  const policy = await space.policy();
  // First, since the refusal of an unknown agent suggests the names of others.
  const impersonation = refusalOfSender({ policy, namespace: space.name }, agent, sender);
  if (impersonation) return impersonation;
  if (!policy.catalog.Agent.has(agent)) return unknownAgent(policy.catalog, agent);
  const now = clock.now();
  const isOff = clockMs !== undefined && Math.abs(clockMs - now) > limits.maxSkewMs;
  const skewMs = isOff ? clockMs - now : stampAheadMs;
  const view: InstanceView = {
    instance,
    build,
    slots,
    affinity,
    worldModel,
    seenAt: formatTime(now),
    skewMs,
  };
  await store.announce(
    groupOf(space.name, agent),
    instance,
    JSON.stringify(view),
    now,
    slots === 0 ? now - 1 : now + PRESENCE_LASTS_MS,
  );
  if (worldModel) await store.announce(believersOf(space.name), agent, '', now, now + PRESENCE_LASTS_MS);
  const instances = await instancesOf(space, agent);
  await resendWhatQueuesLost(space, hello, instances);
  const total = instances.reduce((sum, one) => sum + (one.slots ?? 0), 0);
  if (total === 0) return undefined;
  await space.store.setCapacity(
    agent,
    total + Math.min(total, MAX_TASKS_AHEAD),
    now,
    now + CAPACITY_LASTS_MS,
  );
  space.loop.workGate(agent);
  return undefined;
}
