import { EXCHANGES, INSTANCE_DIGITS } from './topology.js';

/** RabbitMQ's three patterns, each matched against the names of queues and exchanges. */
export interface Permissions {
  configure: string;
  write: string;
  read: string;
}

const literally = (name: string): string => name.replaceAll('.', '\\.');

/** All that it takes to serve the agent whose queue this is, affinity included. */
export function agentPermissions(queue: string): Permissions {
  const instance = `\\.[0-9a-f]{${INSTANCE_DIGITS}}`;
  return {
    configure: `^${literally(queue)}${instance}$`,
    write: `^${literally(EXCHANGES.replies)}$`,
    read: `^${literally(queue)}(${instance})?$`,
  };
}
