import { type CrewBriefing, failure, type JsonObject, type Payload, Refusal } from '#contracts';
import type { CrewStep, TaskStep, Template } from '#definitions';
import type { Node } from '../kernel/node.js';
import { present } from '../kernel/present.js';
import { printOf } from './fingerprint.js';
import {
  type Closed,
  completed,
  failedWithin,
  type Move,
  type Pattern,
  type Scope,
  type View,
} from './pattern.js';

/** The end of a path is what shows a loop. */
const HOPS_SHOWN = 24;

const keyOf = (hop: number): string => `hop-${hop}`;
const agentOf = ({ step }: Pick<Node, 'step'>): string => (step as TaskStep).agent;
/** One member has control at a time. It hands off to another, or finishes, and then the crew's own conditions decide. */
export const crew: Pattern<CrewStep> = {
  start: (def, scope) => pass(def, def.root, scope.node.input, scope),

  childClosed(def, child, scope) {
    const { output } = child.outcome;
    const from = agentOf(child);
    if (!output) return failedWithin(child, `Member ${from}`);
    const giveBack = (because: 'exit-unmet' | 'return-when', detail?: string): Move => ({
      notes: [{ type: 'control-returned', data: { from, to: def.root, because, detail } }],
      ...pass(def, def.root, output, scope, detail),
    });
    const conditions = from === def.root ? [] : [memberOf(def, from).returnWhen, def.returnWhen];
    if (conditions.some((one) => one !== undefined && test(one, 'returnWhen', child, scope).isMet))
      return giveBack('return-when');
    if (child.handedOffTo !== undefined) return pass(def, child.handedOffTo, output, scope);
    const { isMet, detail } = test(def.exit ?? true, 'exit', child, scope);
    return isMet ? completed(output) : giveBack('exit-unmet', detail);
  },

  variable(name, key, view) {
    const hop = view.child(key);
    if (name === 'agent') return hop && agentOf(hop);
    return name === 'to' ? (hop?.handedOffTo ?? null) : undefined;
  },
};

const memberOf = (def: CrewStep, agent: string): CrewStep['members'][number] =>
  present(
    def.members.find(({ step }) => step.agent === agent),
    `member ${agent}`,
  );

const hopsOf = (view: View): Readonly<Node>[] =>
  Array.from({ length: view.node.opened }, (_, hop) => present(view.child(keyOf(hop)), `hop ${hop}`));

/** Members answer in shapes of their own, so a condition that can't be evaluated on one is not met. */
function test(
  condition: Template,
  what: string,
  hop: Closed,
  scope: Scope,
): { isMet: boolean; detail?: string } {
  try {
    const { value } = scope.evaluate(condition, what, hop.key);
    return typeof value === 'boolean'
      ? { isMet: value }
      : { isMet: false, detail: `${what} must give true or false.` };
  } catch (error) {
    if (error instanceof Refusal) return { isMet: false, detail: error.message };
    throw error;
  }
}

function pass(def: CrewStep, to: string, input: Payload, scope: Scope, detail?: string): Move {
  const hops = hopsOf(scope);
  const path = hops.map(agentOf);
  const maxHops = def.maxHops ?? scope.limits.maxHops;
  const isRepeat = hops.some(
    (hop, at) =>
      at > 0 &&
      path[at - 1] === path.at(-1) &&
      path[at] === to &&
      printOf(hop.input).print === printOf(input).print,
  );
  if (isRepeat || hops.length > maxHops) {
    const why = isRepeat
      ? 'The crew went round in a loop, with the same input'
      : `The crew used all its ${maxHops} hops`;
    const shown = [...(path.length > HOPS_SHOWN ? ['…'] : []), ...path.slice(-HOPS_SHOWN), to].join(' → ');
    return {
      close: { state: 'failed', error: failure('hop-limit', `${why}: ${shown}. ${detail ?? ''}`.trim()) },
    };
  }
  const briefing: CrewBriefing = {
    members: def.members.map(({ step: { agent }, description }) => ({
      name: agent,
      description: description ?? scope.describe(agent),
    })),
    root: def.root,
    goal: scope.node.input.value,
    path,
    hopsLeft: maxHops - hops.length,
    ...(def.shared === undefined
      ? {}
      : (scope.evaluate(def.shared, 'What the crew shares').value as JsonObject)),
  };
  // Control that returns to the root was passed on by nobody, so the root acts for the run again.
  const giver = hops.at(-1);
  const actsFor = giver?.handedOffTo === to ? giver.path : undefined;
  return {
    open: [
      { key: keyOf(hops.length), step: memberOf(def, to).step, input, actsFor, briefing: { crew: briefing } },
    ],
  };
}
