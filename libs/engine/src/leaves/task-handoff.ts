import { didYouMean, type HandoffReply, Payload, quoted, Refusal } from '#contracts';
import { rosterOf } from '#definitions';
import { parentOf } from '../kernel/run.js';
import type { Turn } from '../kernel/turn.js';
import type { Answer } from './task-replies.js';
import { failAttempt, type TaskNode } from './task.js';

/** After this many refusals in one attempt, the agent is taken not to be learning from them. */
const MAX_REFUSALS = 10;

/** A handoff completes the task, with what is handed on as its output. The crew then passes control. */
export function answerHandoff(turn: Turn, node: TaskNode, refusals: number, reply: HandoffReply): Answer {
  const { to, usage } = reply;
  const input = refusalOf(turn, node, to) ?? Payload.check(reply.input, 'input', turn.context.limits);
  if (input instanceof Payload) {
    turn.record('task-handed-off', node.path, { from: node.step.agent, to, usage });
    return { outcome: { state: 'completed', output: turn.admit(input) } };
  }
  const error = input.failure;
  turn.record('handoff-refused', node.path, { from: node.step.agent, to, error });
  return {
    refusal: input,
    outcome: refusals + 1 < MAX_REFUSALS ? undefined : failAttempt(turn, node, { error, usage }, false),
  };
}

function refusalOf({ run }: Turn, node: TaskNode, to: string): Refusal | undefined {
  const crew = parentOf(run, node)?.step;
  if (crew?.kind !== 'crew')
    return new Refusal('not-allowed', 'Only a member of a crew can hand off, and this task is in none.');
  if (to === node.step.agent) return new Refusal('not-allowed', `${to} has control already.`);
  const others = rosterOf(crew).flatMap(({ agent }) => (agent === node.step.agent ? [] : [agent]));
  if (others.includes(to)) return undefined;
  const hint = didYouMean(to, others) || ` The others are: ${others.join(', ') || 'none'}.`;
  return new Refusal('unknown-agent', `There is no member ${quoted(to)} in this crew.${hint}`);
}
