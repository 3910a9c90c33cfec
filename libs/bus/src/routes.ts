import { HELLO_ROUTE } from '#contracts';
import { partitionRoute } from './topology.js';

/** RabbitMQ's pseudo-queue for answers. It rewrites a `reply_to` of this name into an address of the channel. */
export const DIRECT_REPLY_TO = 'amq.rabbitmq.reply-to';

/** It routes to the queue that the key names, with no binding. */
export const DEFAULT_EXCHANGE = '';

export interface TaskTarget {
  namespace: string;
  agent: string;
  contract?: string;
  /** Sends to this instance's own queue, in place of the agent's. */
  instance?: string;
}

export const taskRoute = ({ namespace, agent, contract = 'any' }: TaskTarget): string =>
  `${namespace}.${agent}.${contract}`;

export const taskBinding = (namespace: string, agent: string): string => `${namespace}.${agent}.#`;

/** The routing keys by which replies reach a partition. */
export const replyRoutes = (partition: number): string[] =>
  partition === 0 ? [partitionRoute(0), HELLO_ROUTE] : [partitionRoute(partition)];
