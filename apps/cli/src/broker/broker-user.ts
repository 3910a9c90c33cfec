import { randomBytes } from 'node:crypto';
import { agentPermissions, type Permissions, vhostIn } from '#bus';
import type { AgentView } from '#contracts';

const PASSWORD_BYTES = 24;

export interface BrokerUser {
  name: string;
  password: string;
  vhost: string;
  permissions: Permissions;
  /** One for each node of a cluster, separated by commas, as `MUSTER_AMQP_URL` takes them. */
  url: string;
}

/** A way to manage a broker's users. */
export interface BrokerAdmin {
  /** Creates the user, or gives it the new password and permissions. */
  put(user: BrokerUser): Promise<void>;
  /** False if there was no such user. The broker closes its connections. */
  remove(name: string): Promise<boolean>;
}

export function newBrokerUser({ user: name, queue, urls }: NonNullable<AgentView['broker']>): BrokerUser {
  const password = randomBytes(PASSWORD_BYTES).toString('hex');
  return {
    name,
    password,
    vhost: vhostIn(urls[0] ?? ''),
    permissions: agentPermissions(queue),
    url: urls.map((url) => url.replace('://', `://${name}:${password}@`)).join(','),
  };
}
