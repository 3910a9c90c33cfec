import { didYouMean, type HandoffReply, Payload, quoted, Refusal } from '#contracts';
import { contractFor, rosterOf } from '#definitions';
import type { Recorder } from '../kernel/recorder.js';
import { parentOf } from '../kernel/run.js';
import { denialToReach } from './colleagues.js';
import { completeUnlessStale } from './task-beliefs.js';
import { breachOfSchema } from './task-contract.js';
import type { Answer } from './task-replies.js';
import { failAttempt, type TaskNode } from './task.js';

/** After this many refusals in one attempt, the agent is taken not to be learning from them. */
const MAX_REFUSALS = 10;

/** A handoff completes the task, with what is handed on as its output. The crew then passes control. */
export function answerHandoff(
  recorder: Recorder,
  node: TaskNode,
  refusals: number,
  reply: HandoffReply,
): Answer {
  const { to, usage } = reply;
  const input = refusalOf(recorder, node, to) ?? checkedInput(recorder, reply);
  if (input instanceof Payload) {
    return completeUnlessStale(recorder, node, reply, input, (worldModel) => {
      recorder.record('task-handed-off', node.path, { from: node.step.agent, to, usage, worldModel });
    });
  }
  const error = input.failure;
  recorder.record('handoff-refused', node.path, { from: node.step.agent, to, error });
  return {
    refusal: input,
    outcome: refusals + 1 < MAX_REFUSALS ? undefined : failAttempt(recorder, node, { error, usage }, false),
  };
}

/** Its sender can still mend an input that the receiver's contract won't take. */
function checkedInput({ context }: Recorder, { to, input }: HandoffReply): Payload | Refusal {
  const payload = Payload.check(input, 'input', context.limits);
  const breach =
    payload instanceof Payload && breachOfSchema(contractFor(context.policy.catalog, to), 'input', payload);
  return breach ? new Refusal('contract-breach', breach.message) : payload;
}

function refusalOf(recorder: Recorder, node: TaskNode, to: string): Refusal | undefined {
  const crew = parentOf(recorder.run, node)?.step;
  if (crew?.kind !== 'crew')
    return new Refusal('not-allowed', 'Only a member of a crew can hand off, and this task is in none.');
  if (to === node.step.agent) return new Refusal('not-allowed', `${to} has control already.`);
  const others = rosterOf(crew).flatMap(({ agent }) => (agent === node.step.agent ? [] : [agent]));
  if (others.includes(to)) return denialToReach(recorder, node, 'hand-off', to);
  const hint = didYouMean(to, others) || ` The others are: ${others.join(', ') || 'none'}.`;
  return new Refusal('unknown-agent', `There is no member ${quoted(to)} in this crew.${hint}`);
}
