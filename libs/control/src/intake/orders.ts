import { busOf, Unroutable } from '#bus';
import { CLIENT_ADDRESS, HEADERS, isObject, NAME, parseJson, Refusal, RUN_ID } from '#contracts';
import {
  FREEZE_PREFIX,
  INCIDENTS_LOG,
  MAILBOX_PREFIX,
  mailboxLog,
  POLICY_LOG,
  SCHEDULE_PREFIX,
  THREADS_PREFIX,
  TOPICS_LOG,
} from '#engine';
import type { Surroundings } from '../dependencies.js';
import { partitionOf } from './partitions.js';

/** What a watchdog asks of the coordinators. Each is a hint that the engine checks again. */
export type Order = { namespace: string } & (
  | { type: 'tick'; log: string }
  | { type: 'lapse'; log: string; attempt: number; calmMs: number }
  /** From the coordinator whose commit let the attempt out of its gate. */
  | { type: 'released'; log: string; attempt: number; atMs: number }
  | { type: 'work-gate'; agent: string }
  | { type: 'judge-drift'; agent: string }
);

const LONE_LOGS = [POLICY_LOG, INCIDENTS_LOG, TOPICS_LOG, mailboxLog(CLIENT_ADDRESS)];
const LOG_PREFIXES = [SCHEDULE_PREFIX, MAILBOX_PREFIX, THREADS_PREFIX, FREEZE_PREFIX];

const isLog = (log: unknown): boolean =>
  typeof log === 'string' &&
  (RUN_ID.test(log) ||
    LONE_LOGS.includes(log) ||
    LOG_PREFIXES.some((prefix) => log.startsWith(prefix) && NAME.test(log.slice(prefix.length))));

const isName = (name: unknown): boolean => typeof name === 'string' && NAME.test(name);

function isOrder(order: unknown): order is Order {
  if (!isObject(order) || !isName(order.namespace)) return false;
  if (order.type === 'work-gate' || order.type === 'judge-drift') return isName(order.agent);
  if (order.type === 'tick') return isLog(order.log);
  const isRun = typeof order.log === 'string' && RUN_ID.test(order.log);
  if (!isRun || !Number.isSafeInteger(order.attempt)) return false;
  if (order.type === 'released') return typeof order.atMs === 'number';
  return order.type === 'lapse' && typeof order.calmMs === 'number';
}

/** Throws a refusal. */
export function decodeOrders(body: Buffer): Order[] {
  const orders: unknown = parseJson(body.toString(), 'The command');
  if (Array.isArray(orders) && orders.every(isOrder)) return orders;
  throw new Refusal('invalid-request', 'The message is no list of commands that this release knows.');
}

/** Each goes to its log's partition on the namespace's vhost, behind the replies that were sent before it. */
export async function sendOrders(
  namespace: string,
  orders: Order[],
  { bus, hlc, partitions }: Surroundings,
): Promise<void> {
  const byPartition = new Map<number, Order[]>();
  for (const order of orders) {
    const partition = 'log' in order ? partitionOf(order.log, partitions) : 0;
    const others = byPartition.get(partition);
    if (others) others.push(order);
    else byPartition.set(partition, [order]);
  }
  const send = ([partition, batch]: [number, Order[]]): Promise<void> =>
    busOf(bus, namespace).publishCommands(partition, {
      body: Buffer.from(JSON.stringify(batch)),
      headers: { [HEADERS.hlc]: hlc.tick() },
    });
  await Promise.all([...byPartition].map(send)).catch((error: unknown) => {
    // The coordinators declare a deleted partition again, and what was claimed comes up again.
    throw error instanceof Unroutable ? new Refusal('unavailable', error.message) : error;
  });
}
