import { type Brief, type Briefing, quoted, Refusal } from '#contracts';
import { deny } from '../kernel/authority.js';
import type { Node } from '../kernel/node.js';
import { lineageOf } from '../kernel/run.js';
import type { Turn } from '../kernel/turn.js';
import { isHeldOut } from '../patterns/verify.js';
import type { TaskNode } from './task.js';

export const briefOf = ({ opening }: Node): Brief | undefined =>
  opening.request === undefined ? undefined : (opening.briefing?.value as Briefing | undefined)?.brief;

const isConsultation = (node: Node): boolean => node.opening.request !== undefined && !briefOf(node);

/** Whom a task can turn to. The outermost delegator sets the depth for all below it, and an advisor only answers. */
export function colleaguesOf(
  { run, context }: Turn,
  node: TaskNode,
): { roster: string[]; advisor?: string | undefined; isTooDeep: boolean } {
  const { Agent } = context.policy.catalog;
  const { roster = [], advisor } = Agent.get(node.step.agent) ?? {};
  if (isConsultation(node) || isHeldOut(node.path) || run.terms.shadowOf)
    return { roster: [], isTooDeep: false };
  const tasks = [...lineageOf(run, node)].flatMap(({ step }) => (step.kind === 'task' ? [step.agent] : []));
  const isTooDeep =
    tasks.length > (Agent.get(tasks.at(-1) ?? '')?.delegationDepth ?? context.limits.delegationDepth);
  return { roster: isTooDeep ? [] : roster, advisor, isTooDeep };
}

/** Undefined for an agent that has nobody. */
export function colleaguesBriefing(turn: Turn, node: TaskNode): Briefing | undefined {
  const { Agent } = turn.context.policy.catalog;
  const own = Agent.get(node.step.agent);
  if (!own?.roster && !own?.advisor) return undefined;
  const { roster, advisor } = colleaguesOf(turn, node);
  return {
    ...(roster.length > 0 && {
      roster: roster.map((name) => ({ name, description: Agent.get(name)?.description })),
    }),
    ...(advisor !== undefined && { hasAdvisor: true }),
  };
}

const REACH = { 'hand-off': ['mayHandOffTo', 'hand off'], write: ['mayWriteTo', 'write'] } as const;

/** Records a denial if the agent's definition doesn't let it reach this other. */
export function denialToReach(
  turn: Turn,
  node: TaskNode,
  action: keyof typeof REACH,
  target: string,
): Refusal | undefined {
  const by = node.step.agent;
  const [list, verb] = REACH[action];
  if (turn.context.policy.catalog.Agent.get(by)?.[list]?.includes(target) ?? true) return undefined;
  const refusal = new Refusal(
    'forbidden',
    `${by} may not ${verb} to ${quoted(target)}, which is not in its ${list}.`,
  );
  return deny(turn, node, { action, by, target: target.slice(0, 255) }, refusal);
}
