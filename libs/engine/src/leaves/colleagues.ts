import type { Brief, Briefing } from '#contracts';
import { lineageOf, type Node } from '../kernel/run.js';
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
  if (isConsultation(node) || isHeldOut(node.path)) return { roster: [], isTooDeep: false };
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
