import { ALL_NAMESPACES, type Rights } from '#contracts';
import { fromNow, listed } from './format.js';
import type { Columns } from './table.js';

const limit = (names: string[] | undefined): string | undefined => names && (listed(names) ?? 'none');

export const RIGHTS_COLUMNS = {
  Roles: ({ roles }) => limit(roles),
  Namespaces: ({ namespaces }) => (namespaces.includes(ALL_NAMESPACES) ? 'all' : limit(namespaces)),
  Workflows: ({ workflows }) => limit(workflows),
  Agents: ({ agents }) => limit(agents),
  Grants: ({ grants }) => limit(grants),
  Expires: ({ expiresAt }) => expiresAt && fromNow(expiresAt),
} satisfies Columns<Rights>;

export const rightsFields = (rights: Rights): Record<string, string | undefined> =>
  Object.fromEntries(Object.entries(RIGHTS_COLUMNS).map(([label, cellOf]) => [label, cellOf(rights)]));
