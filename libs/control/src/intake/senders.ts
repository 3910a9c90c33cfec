import { type Bus, busOf, type Delivery } from '#bus';
import { Refusal } from '#contracts';
import type { Surroundings } from '../dependencies.js';

/** What the broker vouches for about a message. It is parked with it, so that a replay has no more rights. */
export type Sender = Pick<Delivery, 'userId' | 'vhostOf'>;

/** A sender, as the engine is told of it. */
export interface Trust {
  user: string | undefined;
  isTrusted: boolean;
}

export const senderOf = ({ userId, vhostOf }: Sender): Sender => ({ userId, vhostOf });

/** The coordinator's own user is always trusted: it can read every task, and publish any. */
export function trustOf(
  { userId: user, vhostOf }: Sender,
  { bus, trustedBrokerUsers = [] }: Surroundings,
): Trust {
  const isOwn = busOf(bus, vhostOf).logins.some((login) => login.user === user);
  return { user, isTrusted: isOwn || (user !== undefined && trustedBrokerUsers.includes(user)) };
}

/** A message counts only for a namespace that lives on the vhost that it came through. */
export function refusalOfVhost({ vhostOf }: Sender, namespace: string, bus: Bus): Refusal | undefined {
  if (vhostOf === (bus.ownVhosts?.has(namespace) ? namespace : undefined)) return undefined;
  const through = vhostOf === undefined ? 'the shared vhost' : `the vhost of ${vhostOf}`;
  return new Refusal(
    'forbidden',
    `The message came through ${through}, and the namespace ${namespace} lives on another.`,
  );
}
