import {
  ALL_NAMESPACES,
  allows,
  Denied,
  hasRole,
  type Identity,
  quoted,
  reaches,
  type Role,
  type StartRequest,
} from '#contracts';
import type { RouteRule } from './route-rules.js';

type Query = Record<string, unknown>;

export const lacksRole = ({ name, roles }: Identity, role: Role | 'any', what: string): Denied =>
  new Denied(
    'role',
    'forbidden',
    `${what} needs ${role === 'any' ? 'a role' : `the role ${role}`}, and ${name} has ${roles.join(', ') || 'none'}.`,
  );

/** It says the same of a namespace that exists and of one that doesn't. */
export function denialOfReach(identity: Identity, rule: RouteRule, namespace: string): Denied | undefined {
  const { name, namespaces } = identity;
  if (rule.role === 'none' || reaches(identity, rule.isFleetWide ? ALL_NAMESPACES : namespace))
    return undefined;
  const own = namespaces.join(', ') || 'no namespace';
  const advice =
    namespaces.length > 0
      ? `It reaches ${own}, which the header Muster-Namespace selects.`
      : 'Its JWT lists none in the claim that MUSTER_OIDC_NAMESPACES_CLAIM names.';
  const message = rule.isFleetWide
    ? `This concerns all namespaces, and ${name} reaches only ${own}.`
    : `${name} does not reach the namespace ${namespace}. ${advice}`;
  return new Denied('namespace', 'forbidden', message);
}

/** Whether the caller may go on only if the run is its own. */
export const needsOwnRun = (identity: Identity, { role, own }: RouteRule): boolean =>
  own !== undefined &&
  role !== 'any' &&
  role !== 'none' &&
  role !== 'open' &&
  !hasRole(identity, role) &&
  hasRole(identity, 'submitter');

export function denialOfRole(identity: Identity, { role }: RouteRule, route: string): Denied | undefined {
  if (role === 'none' || role === 'open') return undefined;
  const isMet = role === 'any' ? identity.roles.length > 0 : hasRole(identity, role);
  return isMet ? undefined : lacksRole(identity, role, route);
}

export function denialOfFlags(
  identity: Identity,
  { flags = {} }: RouteRule,
  query: Query,
): Denied | undefined {
  for (const [flag, role] of Object.entries(flags)) {
    if ((query[flag] ?? 'false') !== 'false' && !hasRole(identity, role))
      return lacksRole(identity, role, `?${flag}=true`);
  }
  return undefined;
}

export function denialOfLimits(
  { name, workflows, grants }: Identity,
  rule: RouteRule,
  route: string,
): Denied | undefined {
  if (!rule.isUnlimited || !(workflows ?? grants)) return undefined;
  const limit = workflows ? 'some workflows and agents' : 'some grants';
  return new Denied(
    'scope',
    'forbidden',
    `${name} is limited to ${limit}, and ${route} could set off work beyond them.`,
  );
}

export function denialToStart(
  identity: Identity,
  { workflow, agent = '' }: StartRequest,
): Denied | undefined {
  if (!hasRole(identity, 'submitter')) return lacksRole(identity, 'submitter', 'Starting a run');
  const [kind, name, permitted] =
    workflow === undefined ? ['agent', agent, identity.agents] : ['workflow', workflow, identity.workflows];
  return allows(permitted, name)
    ? undefined
    : new Denied(
        'scope',
        'forbidden',
        `The ${kind} ${quoted(name)} is not among those that ${identity.name} may start.`,
      );
}
