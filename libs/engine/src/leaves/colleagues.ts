import { type Brief, type Briefing, quoted, Refusal } from '#contracts';
import { deny } from '../kernel/authority.js';
import type { Node } from '../kernel/node.js';
import type { Recorder } from '../kernel/recorder.js';
import { lineageOf } from '../kernel/run.js';
import { isHeldOut } from '../patterns/verify.js';
import type { TaskNode } from './task.js';

export const briefOf = ({ opening }: Node): Brief | undefined =>
  opening.request === undefined ? undefined : (opening.briefing?.value as Briefing | undefined)?.brief;

const isConsultation = (node: Node): boolean => node.opening.request !== undefined && !briefOf(node);

/** Whom a task can turn to. The outermost delegator sets the depth for all below it, and an advisor only answers. */
export function colleaguesOf(
  { run, context }: Recorder,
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
export function colleaguesBriefing(recorder: Recorder, node: TaskNode): Briefing | undefined {
  const { Agent } = recorder.context.policy.catalog;
  const own = Agent.get(node.step.agent);
  if (!own?.roster && !own?.advisor) return undefined;
  const { roster, advisor } = colleaguesOf(recorder, node);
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
  recorder: Recorder,
  node: TaskNode,
  action: keyof typeof REACH,
  target: string,
): Refusal | undefined {
  const by = node.step.agent;
  const [list, verb] = REACH[action];
  if (recorder.context.policy.catalog.Agent.get(by)?.[list]?.includes(target) ?? true) return undefined;
  const refusal = new Refusal(
    'forbidden',
    `${by} may not ${verb} to ${quoted(target)}, which is not in its ${list}.`,
  );
  return deny(recorder, node, { action, by, target: target.slice(0, 255) }, refusal);
}
