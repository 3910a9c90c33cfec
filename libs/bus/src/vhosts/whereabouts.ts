import type { Health } from '#contracts';
import type { Bus } from '../bus.js';

/** The bus that reaches a namespace's vhost. With no namespace, the shared one. */
export const busOf = (bus: Bus, namespace: string | undefined): Bus =>
  bus.ownVhosts?.get(namespace ?? '')?.bus ?? bus;

/** Ok only while every vhost is. */
export function healthOfVhosts(bus: Bus): Health {
  const shared = bus.health();
  const troubles = shared.ok ? [] : [shared.reason];
  for (const [namespace, vhost] of bus.ownVhosts ?? []) {
    const health = vhost.health();
    if (!health.ok) troubles.push(`The vhost of ${namespace}: ${health.reason}`);
  }
  return troubles.length === 0 ? { ok: true } : { ok: false, reason: troubles.join(' ') };
}
