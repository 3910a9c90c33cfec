export const ROLES = ['submitter', 'viewer', 'reviewer', 'operator', 'admin'] as const;
export type Role = (typeof ROLES)[number];

/** Whoever makes a request. */
export interface Principal {
  name: string;
  roles: Role[];
  /** The most that runs may do for it. Absent means no restriction. */
  grants?: string[] | undefined;
}

/** Who a task acts for, and what it may do. Each link of the chain can only narrow the grants. */
export interface Authority {
  /** The submitter first, and the task's own agent last. */
  chain: string[];
  /** Absent while no link has restricted them. */
  grants?: string[] | undefined;
  /** Grants that a person gave to this task alone. They are among `grants` too. */
  approvals?: { grant: string; by: string }[] | undefined;
}

export const GRANT = /^[A-Za-z0-9][\w.:-]{0,62}$/;

export const allows = (grants: readonly string[] | undefined, grant: string): boolean =>
  grants?.includes(grant) ?? true;

/** The broker user that Muster creates for an agent. */
export const brokerUserOf = (namespace: string, agent: string): string =>
  `muster.${namespace}.agent.${agent}`;

export const isAgentsBrokerUser = (user: string): boolean =>
  /^muster\.[a-z0-9-]+\.agent\.[a-z0-9-]+$/.test(user);

const INCLUDED: Record<Role, readonly Role[]> = {
  submitter: ['submitter'],
  viewer: ['viewer'],
  reviewer: ['viewer', 'reviewer'],
  operator: ['submitter', 'viewer', 'reviewer', 'operator'],
  admin: ROLES,
};

export const hasRole = ({ roles }: { roles: readonly Role[] }, role: Role): boolean =>
  roles.some((held) => INCLUDED[held].includes(role));
