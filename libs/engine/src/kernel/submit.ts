import { randomHex } from '#clock';
import { formatDuration, MAX_DURATION_MS, Payload, quoted, Refusal } from '#contracts';
import { checkInput, type WorkflowDefinition } from '#definitions';
import type { StartRun } from '../commands.js';
import { INDEX } from '../logs.js';
import type { Ceiling, Context } from '../machine.js';
import { refusalOfUnvalidated } from '../playbooks/validations.js';
import { namespaceLimits } from '../policy/policy.js';
import { privacyOf, refusalToStoreClear, subjectOf } from '../privacy/privacy.js';
import { refusalToStart } from './authority.js';
import { lowerBudget } from './budget.js';
import { type EventOf, RUN_FORMAT, type Submission } from './events.js';
import { ROOT } from './path.js';
import { Plan, planFor, targetName } from './plan.js';

/** A run's first event, with the ceilings that it must pass. */
export function submit(
  start: StartRun,
  context: Context,
): { event: EventOf<'run-submitted'>; ceilings: Ceiling[] | undefined } | Refusal {
  const { now, hlc, actor, policy, limits } = context;
  const { principal } = start;
  const plan = start.plan ? Plan.in(start.plan) : planFor(policy.catalog, start.target);
  if (plan instanceof Refusal) return plan;
  const workflow = plan.workflow(targetName(start.target));
  const refusal = start.plan
    ? undefined
    : (refusalToStart(workflow, principal) ??
      (start.isValidation ? undefined : refusalOfUnvalidated(policy, start.target.workflow)) ??
      checkInput(workflow, start.input.value));
  if (refusal) return refusal;
  const subject = subjectOf(workflow, start.input);
  if (subject instanceof Refusal && !start.plan) return subject;
  const subjects = typeof subject === 'string' ? [...(start.subjects ?? []), subject] : start.subjects;
  const privacy = privacyOf(policy.catalog, plan, workflow, start);
  const unencrypted =
    start.origin && start.plan ? undefined : refusalToStoreClear(workflow, privacy, context);
  if (unencrypted) return unencrypted;

  const startAtMs = start.startAtMs ?? now + (start.delayMs ?? 0);
  if (startAtMs - now > MAX_DURATION_MS) {
    return new Refusal(
      'invalid-request',
      `startAt is more than ${formatDuration(MAX_DURATION_MS)} ahead, which is the limit.`,
    );
  }
  const data: Submission = {
    format: RUN_FORMAT,
    workflow: start.target.workflow,
    agent: start.target.agent,
    plan: plan.payload,
    secret: Payload.of(randomHex(context.random, 32)),
    input: start.input,
    ttlMs: start.ttlMs ?? workflow.ttlMs ?? limits.runTtlMs + plan.waitsMs,
    startAtMs: startAtMs > now ? startAtMs : undefined,
    priority: start.priority ?? workflow.priority,
    fairnessKey: start.fairnessKey,
    labels: start.labels,
    budget: lowerBudget(workflow.budget, start.budget),
    origin: start.origin,
    ancestors: start.ancestors,
    isUncounted: start.plan && !start.rewindOf && !start.shadowOf ? true : undefined,
    requestHash: start.requestHash,
    traceId: start.trace?.traceId,
    parentAction: start.trace?.parentAction,
    depth: start.trace?.depth,
    unsampled: start.trace?.unsampled,
    keyStem: start.keyStem,
    contextId: start.contextId,
    thread: start.thread,
    affinity: start.affinity,
    hops: start.hops,
    principal: (principal?.grants ?? plan.hasChildren) ? principal : undefined,
    authority: start.authority,
    tier: start.tier,
    isCritical: start.isCritical,
    isCompensated: start.isCompensated,
    shadowOf: start.shadowOf,
    trial: start.rewindOf ? undefined : start.trial,
    briefing: start.briefing,
    verifiers: start.verifiers,
    fault: start.fault,
    rewindOf: start.rewindOf,
    privacy,
    // Results that are kept from a plain run lie at plain paths.
    salt:
      start.salt ?? (privacy && !start.seeds?.length ? Payload.of(randomHex(context.random, 32)) : undefined),
    subjects,
    quotes: start.quotes,
  };
  return {
    event: { type: 'run-submitted', data, seq: 1, hlc, at: now, node: ROOT, cause: 0, actor },
    ceilings: data.isUncounted ? undefined : ceilingsFor(data, workflow, context),
  };
}

/** The narrowest first, so that a refusal names the runs that the submitter can do something about. */
function ceilingsFor(
  { workflow, fairnessKey: key, shadowOf }: Submission,
  definition: WorkflowDefinition,
  context: Context,
): Ceiling[] {
  if (shadowOf)
    return [{ index: INDEX.openShadows, limit: context.limits.maxOpenShadows, owner: 'The pool of shadows' }];
  const { maxOpenRuns, maxOpenRunsPerKey } = namespaceLimits(context.policy, context.limits);
  const ceilings: Ceiling[] = [];
  const add = (index: string, limit: number | undefined, owner: string): void => {
    if (limit !== undefined) ceilings.push({ index, limit, owner });
  };
  if (key && workflow) {
    add(
      INDEX.openOfWorkflowAndKey(workflow, key),
      definition.maxOpenRunsPerKey,
      `The key ${quoted(key)} in the workflow ${workflow}`,
    );
  }
  if (key) add(INDEX.openOfKey(key), maxOpenRunsPerKey, `The key ${quoted(key)}`);
  if (workflow) add(INDEX.openOfWorkflow(workflow), definition.maxOpenRuns, `The workflow ${workflow}`);
  add(INDEX.open, maxOpenRuns, `The namespace ${context.namespace}`);
  return ceilings;
}

/** The indexes that count this run while it is open. They are kept even where no ceiling is set yet. */
export function openIndexesOf({ workflow, fairnessKey: key, isUncounted, shadowOf }: Submission): string[] {
  if (isUncounted) return [];
  if (shadowOf) return [INDEX.openShadows];
  const indexes: string[] = [INDEX.open];
  if (workflow) indexes.push(INDEX.openOfWorkflow(workflow));
  if (key) indexes.push(INDEX.openOfKey(key));
  if (key && workflow) indexes.push(INDEX.openOfWorkflowAndKey(workflow, key));
  return indexes;
}
