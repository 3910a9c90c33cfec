import type { Identity, Role } from '#contracts';
import { hasRole } from '#contracts/authority';
import { useApi } from './queries.js';

export const useIdentity = (): Identity | undefined => useApi<Identity>('/whoami', { isLive: false }).data;

/** Only decides what is offered. The coordinator checks every call. */
export function useRole(role: Role): boolean {
  const identity = useIdentity();
  return identity !== undefined && hasRole(identity, role);
}
