import {
  ALL_NAMESPACES,
  allows,
  Denied,
  formatTime,
  hasRole,
  type Identity,
  parseDuration,
  reaches,
  type Rights,
  type TokenView,
} from '#contracts';
import type { CreateToken } from './commands.js';

const LISTS = { workflows: 'workflow', agents: 'agent', grants: 'grant' } as const;

const distinct = <Item>(items: Item[]): Item[] => [...new Set(items)];

export const hasExpired = ({ expiresAt }: Pick<Rights, 'expiresAt'>, now: number): boolean =>
  expiresAt !== undefined && Date.parse(expiresAt) <= now;

/** A token is seen and revoked only by those who reach all of its namespaces. */
export const oversees = (overseer: Rights, { namespaces }: Rights): boolean =>
  namespaces.every((namespace) => reaches(overseer, namespace));

export const overlap = (one: Rights, other: Rights): boolean =>
  reaches(one, ALL_NAMESPACES) || one.namespaces.some((namespace) => reaches(other, namespace));

/** The rights of a new token, which are never more than its creator's. It keeps the limits of one that it replaces. */
export function rightsFor(
  { request, creator }: CreateToken,
  now: number,
  replaced?: TokenView,
): Rights | Denied {
  const { roles, namespaces, workflows, agents, grants = replaced?.grants ?? creator.grants } = request;
  const inherited = replaced?.workflows ? replaced : creator;
  // A token that is held to some workflows could otherwise run their agents directly.
  const starts = (workflows ?? agents) ? { workflows: workflows ?? [], agents: agents ?? [] } : inherited;
  const ttlMs = parseDuration(request.ttl) ?? (replaced && lifeAfter(replaced, creator, now));
  const rights: Rights = {
    roles: distinct(roles),
    namespaces: namespaces.includes(ALL_NAMESPACES) ? [ALL_NAMESPACES] : distinct(namespaces),
    workflows: starts.workflows && distinct(starts.workflows),
    agents: starts.agents && distinct(starts.agents),
    grants: grants && distinct(grants),
    expiresAt: ttlMs === undefined ? creator.expiresAt : formatTime(now + ttlMs),
  };
  const excess = excessOver(creator, rights);
  return excess === undefined
    ? rights
    : new Denied(
        'scope',
        'forbidden',
        `A token can't be wider than its creator, and ${creator.name} ${excess}.`,
      );
}

/** How long the replaced token was to last, unless the creator ends sooner. */
function lifeAfter({ createdAt, expiresAt }: TokenView, creator: Identity, now: number): number | undefined {
  if (expiresAt === undefined) return undefined;
  const lifeMs = Date.parse(expiresAt) - Date.parse(createdAt);
  return hasExpired(creator, now + lifeMs) ? undefined : lifeMs;
}

function excessOver(creator: Identity, rights: Rights): string | undefined {
  const role = rights.roles.find((one) => !hasRole(creator, one));
  if (role) return `lacks the role ${role}`;
  const namespace = rights.namespaces.find((one) => !reaches(creator, one));
  if (namespace) return `lacks the namespace ${namespace}`;
  for (const list of ['workflows', 'agents', 'grants'] as const) {
    const name = rights[list]?.find((one) => !allows(creator[list], one));
    if (name) return `lacks the ${LISTS[list]} ${name}`;
  }
  const { expiresAt } = creator;
  return expiresAt !== undefined && !hasExpired(rights, Date.parse(expiresAt))
    ? `expires at ${expiresAt}`
    : undefined;
}
