import { type Authority, brokerUserOf, isAgentsBrokerUser, type Principal, Refusal } from '#contracts';
import type { Tier, WorkflowDefinition } from '#definitions';
import type { AgentReply } from '../commands.js';
import type { Context } from '../machine.js';
import type { Denial } from './events.js';
import type { Node } from './node.js';
import type { Recorder } from './recorder.js';
import { latestAttempt, lineageOf, type Run } from './run.js';

type Grants = string[] | undefined;

export const narrowed = (grants: Grants, to: Grants): Grants =>
  grants && to ? grants.filter((grant) => to.includes(grant)) : (grants ?? to);

export const submitterOf = ({ terms, submitted }: Run): string | undefined =>
  terms.principal?.name ?? submitted.actor ?? terms.authority?.chain[0];

/** A child run is held to its parent's tier too. */
export const tierOf = (run: Run): Tier | undefined =>
  run.terms.tier === 'high' ? 'high' : run.plan.workflow(run.name).tier;

/** What a run's own tasks start from. */
export function authorityOfRun(run: Run): Authority {
  const { principal, origin, authority } = run.terms;
  const { chain, grants } = authority ?? {
    chain: [submitterOf(run) ?? origin?.log ?? 'anonymous'],
    grants: principal?.grants,
  };
  return { chain, grants: narrowed(grants, run.plan.workflow(run.name).grants) };
}

/** The authority that a task's attempts were given. Most tasks store none, as theirs follows from the run. */
export const authorityIn = (run: Run, agent: string, stored: Authority | undefined): Authority =>
  stored ?? { chain: [...authorityOfRun(run).chain, agent] };

/** What a person gave one task is not passed on to another. */
export const passedOn = ({ chain, grants, approvals = [] }: Authority): Authority => ({
  chain,
  grants: grants?.filter((grant) => !approvals.some((approval) => approval.grant === grant)),
});

/** Undefined where it follows from the run. */
export function authorityFor({ run, context }: Recorder, node: Node, agent: string): Authority | undefined {
  const { actsFor, grants: asked } = node.opening;
  const giver = actsFor === undefined ? undefined : run.nodes.get(actsFor);
  const terms = giver && latestAttempt(run, giver)?.terms;
  const { chain, grants: passed } = terms
    ? passedOn(authorityIn(run, terms.agent, terms.authority))
    : authorityOfRun(run);
  const grants = narrowed(narrowed(passed, asked), context.policy.catalog.Agent.get(agent)?.grants);
  if (!grants && !terms) return undefined;
  const approvals = node.task?.carried.approvals?.filter(({ grant }) => grants?.includes(grant) === false);
  return {
    chain: [...chain, agent],
    grants: grants && [...new Set([...grants, ...(approvals ?? []).map(({ grant }) => grant)])],
    approvals: approvals?.length ? approvals : undefined,
  };
}

/** Whether a list of names and of `role:NAME` covers this caller. */
export const isAmong = (callers: string[], { name, roles }: Principal): boolean =>
  callers.some((one) =>
    one.startsWith('role:') ? roles.some((role) => one === `role:${role}`) : one === name,
  );

/** With no principal, the run was started by a schedule or a topic, which an admin set up. */
export function refusalToStart(
  { name, submitters }: WorkflowDefinition,
  principal: Principal | undefined,
): Refusal | undefined {
  if (!submitters || !principal) return undefined;
  return isAmong(submitters, principal)
    ? undefined
    : new Refusal('forbidden', `${principal.name} is not among the submitters of the workflow ${name}.`);
}

/** An agent with an `identity` is heard only from that broker user, and no agent's user is heard for another. */
export function refusalOfSender(
  { policy, namespace }: Pick<Context, 'policy' | 'namespace'>,
  agent: string,
  { user, isTrusted }: Pick<AgentReply, 'user' | 'isTrusted'>,
): Refusal | undefined {
  const identity = policy.catalog.Agent.get(agent)?.identity;
  if (isTrusted || (identity === undefined && (user === undefined || !isAgentsBrokerUser(user))))
    return undefined;
  const own = typeof identity === 'string' ? identity : brokerUserOf(namespace, agent);
  if (user === own) return undefined;
  const found = user === undefined ? 'has no user-id' : `comes from ${user}`;
  return new Refusal(
    'forbidden',
    `Only the broker user ${own} answers for ${agent}, and this reply ${found}.`,
  );
}

/** Whether a person's approval covers this node: it lies within a critical step, in its own run or in one above. */
export const isUnderApproval = (run: Run, node: Node | undefined): boolean =>
  run.terms.isCritical === true || (node !== undefined && isCriticalWork(run, node));

/** For whatever decides or changes the work of a critical step. */
export function refusalOfSubmitter(run: Run, actor: string | undefined): Refusal | undefined {
  if (tierOf(run) !== 'high' || actor !== submitterOf(run)) return undefined;
  return new Refusal(
    'forbidden',
    `At the high tier a critical step needs a reviewer other than its submitter, ${actor ?? ''}.`,
  );
}

/** Records a denial, and gives it back. */
export function deny(
  recorder: Recorder,
  node: Node,
  denial: Omit<Denial, 'error'>,
  refusal: Refusal,
): Refusal {
  recorder.record('access-denied', node.path, { ...denial, error: refusal.failure });
  return refusal;
}

/** Within a critical step of its own run. */
export const isCriticalWork = (run: Run, node: Node): boolean =>
  [...lineageOf(run, node)].some(({ step }) => step.kind === 'critical');
