import { type Json, MAX_SUBJECT_LENGTH, orRefusal, type Payload, Refusal } from '#contracts';
import {
  agentsServing,
  type Catalog,
  evaluate,
  majorOf,
  type Step,
  stepsWithin,
  type WorkflowDefinition,
} from '#definitions';
import type { StartRun } from '../commands.js';
import type { Plan } from '../kernel/plan.js';
import type { Context } from '../machine.js';

/**
 * What makes a run private. It is settled when the run is submitted, because a value is stored long before
 * the contract that marks it is met.
 */
export interface Privacy {
  /** Contracts' sensitive paths, by major version and by the agents that serve them. */
  marks?: Record<string, string[]> | undefined;
  /** Every payload and every text is sensitive. */
  isAll?: true | undefined;
}

/** Neither a catalog nor a plan ever changes. */
const known = new WeakMap<
  Catalog,
  { marks: Map<string, string[]>; plans: WeakMap<Plan, Privacy | null> } | null
>();

/** Undefined for a plain run. A private origin makes a run private too. */
export function privacyOf(
  catalog: Catalog,
  plan: Plan,
  { sensitive }: WorkflowDefinition,
  { privacy: given, thread }: Pick<StartRun, 'privacy' | 'thread'>,
): Privacy | undefined {
  const own = given?.marks ? given : reachedBy(catalog, plan);
  const isAll = sensitive === 'all' ? true : given?.isAll;
  const mayBeTold = given !== undefined || (thread !== undefined && Boolean(known.get(catalog)));
  return own || mayBeTold ? { marks: own?.marks, isAll } : undefined;
}

function reachedBy(catalog: Catalog, plan: Plan): Privacy | undefined {
  if (!known.has(catalog))
    known.set(catalog, marksAnything(catalog) ? { marks: marksIn(catalog), plans: new WeakMap() } : null);
  const { marks, plans } = known.get(catalog) ?? {};
  if (!marks || !plans) return undefined;
  if (!plans.has(plan)) plans.set(plan, reach(catalog, plan, marks) ?? null);
  return plans.get(plan) ?? undefined;
}

const isMarked = ({ sensitive, subject }: { sensitive?: string[] | 'all'; subject?: Json }): boolean =>
  subject !== undefined || (sensitive?.length ?? 0) > 0;

const marksAnything = ({ Contract, Workflow }: Catalog): boolean =>
  [...Contract.values(), ...Workflow.values()].some(isMarked);

function marksIn({ Contract, Agent }: Catalog): Map<string, string[]> {
  const marks = new Map<string, string[]>();
  const add = (name: string, paths: string[] = []): void => {
    if (paths.length > 0) marks.set(name, [...new Set([...(marks.get(name) ?? []), ...paths])]);
  };
  for (const { name, sensitive } of Contract.values()) add(majorOf(name), sensitive);
  for (const { name, serves = [] } of Agent.values())
    for (const reference of serves) add(name, marks.get(majorOf(reference)));
  return marks;
}

function reach(catalog: Catalog, plan: Plan, marks: Map<string, string[]>): Privacy | undefined {
  const steps = plan.definitions.flatMap(({ root }) => stepsWithin(root));
  const agents = new Set(steps.flatMap((step) => agentsAt(catalog, step)));
  for (const agent of agents) {
    const { roster = [], advisor = [] } = catalog.Agent.get(agent) ?? {};
    for (const colleague of roster.concat(advisor)) agents.add(colleague);
  }
  const contracts = steps.flatMap((step) =>
    'contract' in step && step.contract ? majorOf(step.contract) : [],
  );
  const reached = [...agents, ...contracts].flatMap((name) => {
    const paths = marks.get(name);
    return paths ? [[name, paths] as const] : [];
  });
  const isPrivate =
    reached.length > 0 || plan.definitions.some(isMarked) || readsBoards(catalog, steps, agents);
  return isPrivate ? { marks: Object.fromEntries(reached) } : undefined;
}

function agentsAt(catalog: Catalog, step: Step): string[] {
  if (step.kind === 'route') return agentsServing(catalog, step.contract);
  return step.kind === 'task' ? [step.agent] : [];
}

/** Mail, topics and threads can bring a run what a private one has written. */
function readsBoards({ Agent, Subscription }: Catalog, steps: Step[], agents: Set<string>): boolean {
  const hasThread = (step: Step): boolean =>
    (step.kind === 'route' ? step.options.thread : step.kind === 'task' ? step.thread : undefined) !==
    undefined;
  return (
    steps.some(hasThread) ||
    [...agents].some((agent) => Agent.get(agent)?.mailbox) ||
    [...Subscription.values()].some(({ agent }) => agent !== undefined && agents.has(agent))
  );
}

/** Its tier was checked when it was applied, but perhaps by a coordinator that had a key. */
export function refusalToStoreClear(
  { name, tier = 'low', sensitive }: WorkflowDefinition,
  privacy: Privacy | undefined,
  { hasEncryptionKey }: Context,
): Refusal | undefined {
  const isSensitive = sensitive !== undefined || Object.keys(privacy?.marks ?? {}).length > 0;
  if (hasEncryptionKey !== false || tier === 'low' || !isSensitive) return undefined;
  return new Refusal(
    'no-encryption-key',
    `The workflow ${name} is of the ${tier} tier and has sensitive fields, and this coordinator has no MUSTER_ENCRYPTION_KEYS.`,
  );
}

/** Whom a run with this input is about. A number stands for its digits. */
export function subjectOf(
  { name, subject }: WorkflowDefinition,
  input: Payload,
): string | Refusal | undefined {
  if (subject === undefined) return undefined;
  const names = {
    variable: (one: string) => (one === 'input' ? input.value : undefined),
    step: () => undefined,
  };
  const value = orRefusal(() => evaluate(subject, names));
  const text = typeof value === 'number' ? String(value) : value;
  if (typeof text === 'string' && text !== '' && text.length <= MAX_SUBJECT_LENGTH) return text;
  return new Refusal(
    'invalid-input',
    `The input must give the subject of the workflow ${name}, ${JSON.stringify(subject)}: a number, or text of 1 to ${MAX_SUBJECT_LENGTH} characters.`,
  );
}
