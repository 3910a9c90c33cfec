import { hash } from 'node:crypto';

export const EXCHANGES = {
  tasks: 'muster.tasks',
  replies: 'muster.replies',
  commands: 'muster.commands',
  deadLetters: 'muster.dead-letters',
} as const;

export const DEAD_LETTER_QUEUE = 'muster.dead-letters';

/** How often the broker delivers one message before it gives it up as a dead letter. Every requeue counts. */
export const DELIVERY_LIMIT = 50;

export const agentQueue = (namespace: string, agent: string): string => `muster.${namespace}.agent.${agent}`;

export const INSTANCE_DIGITS = 32;

/** An instance's name can be any text, and longer than a queue's may be. */
export const instanceQueue = (namespace: string, agent: string, instance: string): string =>
  `${agentQueue(namespace, agent)}.${hash('sha256', instance).slice(0, INSTANCE_DIGITS)}`;

/** Undefined for a queue of the fleet's. */
export const namespaceOfQueue = (queue: string): string | undefined =>
  /^muster\.([^.]+)\.agent\./.exec(queue)?.[1];

export const partitionQueue = (partition: number): string => `muster.partition.${partition}`;

/** The routing key of a partition's replies and commands. */
export const partitionRoute = (partition: number): string => `partition-${partition}`;
