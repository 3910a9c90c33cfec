import {
  type Failure,
  failure,
  type Feedback,
  type Json,
  Payload,
  Refusal,
  type ResultReply,
} from '#contracts';
import { misfitOf } from '#definitions';
import { tierOf } from '../kernel/authority.js';
import type { Attempt, Node } from '../kernel/node.js';
import type { Recorder } from '../kernel/recorder.js';
import { briefOf } from './colleagues.js';
import { completeUnlessStale } from './task-beliefs.js';
import { breachOfDeclaration, breachOfSchema, contractOf, expiryOf } from './task-contract.js';
import type { Answer } from './task-replies.js';
import { failAttempt, type TaskNode } from './task.js';

/** A longer answer is not shown to the next attempt. */
const MAX_FEEDBACK_OUTPUT_BYTES = 64 * 1024;

const NO_RECEIPT = failure(
  'contract-breach',
  'At the high tier a result counts only after an ack, which completes its receipt.',
);

export function answerResult(
  recorder: Recorder,
  node: TaskNode,
  attempt: Attempt,
  reply: ResultReply,
): Answer {
  const { usage, declaration } = reply;
  const output = Payload.check(reply.output, 'output', recorder.context.limits);
  if (output instanceof Refusal) {
    return { outcome: failAttempt(recorder, node, { error: output.failure, usage }, false), refusal: output };
  }
  const contract = contractOf(recorder, node);
  const breach =
    (!attempt.ack && tierOf(recorder.run) === 'high' ? NO_RECEIPT : undefined) ??
    breachOfSchema(contract, 'output', output) ??
    breachOfDeclaration(contract, declaration, recorder.context.now) ??
    breachOfBrief(node, output);
  if (breach) return answerBreach(recorder, node, breach, output, reply);
  return completeUnlessStale(recorder, node, reply, output, (worldModel) => {
    const validUntilMs = expiryOf(contract, declaration);
    const stillStale = recorder.run.deviations?.sharedBy(node.path, reply.worldModel);
    recorder.record('task-completed', node.path, {
      usage,
      declaration,
      worldModel,
      validUntilMs,
      stillStale,
    });
  });
}

export function breachOfBrief(node: Node, output: Payload): Failure | undefined {
  const { maxAnswerBytes = Infinity, outputFormat } = briefOf(node) ?? {};
  if (output.bytes > maxAnswerBytes)
    return failure(
      'contract-breach',
      `The answer is longer than the ${maxAnswerBytes} bytes that the brief allows.`,
    );
  const misfit =
    typeof outputFormat === 'object' ? misfitOf(outputFormat, output.value, 'output') : undefined;
  return (
    misfit &&
    failure('contract-breach', `The answer does not fit the brief's outputFormat: ${misfit.message}`)
  );
}

/** The next attempt is told what was wrong. An agent that was told, and does the same again, won't mend it. */
function answerBreach(
  recorder: Recorder,
  node: TaskNode,
  error: Failure,
  output: Payload,
  { usage, declaration }: ResultReply,
): Answer {
  const told: Feedback = {
    ...error,
    output: output.bytes > MAX_FEEDBACK_OUTPUT_BYTES ? undefined : output.value,
  };
  const feedback = recorder.admit(Payload.of(told as unknown as Json));
  const isRepeat = node.task?.breaches.includes(error.message) === true;
  return {
    outcome: failAttempt(recorder, node, { error, usage, declaration, feedback }, !isRepeat),
    refusal: new Refusal('contract-breach', error.message),
  };
}
