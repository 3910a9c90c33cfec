import type { Json } from '#contracts';
import { OFF_LIMITS } from '../../scenario/patterns.js';
import { agentAt, eventsOf, fieldsOf, type NodeOf, type TracedNode } from '../traced-node.js';
import { isCompleted, isSame, type Rules, type Setting } from './rules.js';

const MAX_REFUSED_HANDOFFS = 10;

/** Who must have control after the latest member, or undefined if the crew's work is done. */
function successorIn({ step, children }: NodeOf<'crew'>): string | undefined {
  const last = children.at(-1);
  if (!last) return step.root;
  const to = last.reuse?.handedOffTo ?? eventsOf(last, 'task-handed-off').at(-1)?.data.to;
  if (to === OFF_LIMITS && step.returnWhen && agentAt(last) !== step.root) return step.root;
  if (to !== undefined) return to;
  return !step.exit || fieldsOf(last.end?.output).resolved === true ? undefined : step.root;
}

/** Why control must not pass once more, if it must not. */
function limitOn(node: NodeOf<'crew'>, { limits }: Setting): string | undefined {
  const { children, step } = node;
  const maxHops = step.maxHops ?? limits.maxHops;
  if (children.length > maxHops) return `its ${maxHops} hops`;
  const passing = (from: TracedNode | undefined, to: string | undefined, input: Json | undefined): Json[] => [
    from ? (agentAt(from) ?? null) : null,
    to ?? null,
    input ?? null,
  ];
  const next = passing(children.at(-1), successorIn(node), children.at(-1)?.end?.output);
  const isRepeat = children.some((hop, at) =>
    isSame(passing(children[at - 1], agentAt(hop), hop.opening?.input.value), next),
  );
  return isRepeat ? `the repeat of ${JSON.stringify(next)}` : undefined;
}

export const crew: Rules<'crew'> = {
  opens(node, { step, data }, setting) {
    const last = node.children.at(-1);
    if (last && !isCompleted(last)) return 'passed control on from a member that had not finished';
    const limit = limitOn(node, setting);
    if (limit) return `went past ${limit}`;
    const successor = successorIn(node);
    if (step.kind !== 'task' || step.agent !== successor)
      return `gave control to another than ${successor ?? 'nobody'}`;
    return last && !isSame(data.input.value, last.end?.output) && 'changed what was handed on';
  },

  closes(node, { state, output, error }, setting) {
    const isStubborn = (hop: TracedNode): boolean =>
      eventsOf(hop, 'handoff-refused').length > MAX_REFUSED_HANDOFFS * eventsOf(hop, 'task-scheduled').length;
    if (node.children.some(isStubborn)) return 'let a member try handoffs without end';
    const last = node.children.at(-1);
    if (!last || !isCompleted(last)) return state === 'completed' && 'completed, though its member had not';
    if (successorIn(node) === undefined)
      return (
        (state !== 'completed' || !isSame(output, last.end?.output)) &&
        'did not give the output that met its exit'
      );
    return (
      (error?.code !== 'hop-limit' || !limitOn(node, setting)) &&
      'ended with neither its exit met nor its hops spent'
    );
  },
};
