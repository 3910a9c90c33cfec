import {
  type AckReply,
  type CheckpointReply,
  type Failure,
  failure,
  type FailureReply,
  type Json,
  type NackReply,
  Payload,
  quoted,
  Refusal,
  type SuspendReply,
  TASK_STATE_OP,
  type Usage,
} from '#contracts';
import type { AgentReply } from '../commands.js';
import { hasGrown } from '../kernel/budget.js';
import type { Drift } from '../kernel/events.js';
import type { Attempt, AttemptEnd, Outcome } from '../kernel/node.js';
import type { Recorder } from '../kernel/recorder.js';
import { newestFirst } from '../kernel/table.js';
import { answerTraceCall, isTraceOp } from '../notes/records.js';
import type { Child } from '../patterns/pattern.js';
import { barrierFor } from '../policy/barriers.js';
import { childrenFor } from './requests.js';
import { refusalOfCall } from './task-boards.js';
import { reasonToPassOver } from './task-builds.js';
import { answerHandoff } from './task-handoff.js';
import { answerResult } from './task-result.js';
import { failAttempt, giveUpIfDue, returnAttempt, type TaskNode } from './task.js';

/** What a reply leads to: the task may close or open steps, and the reply may be refused. */
export interface Answer {
  outcome?: Outcome | undefined;
  open?: Child[];
  /** Earlier results that must be redone before this outcome is passed on. */
  stale?: Drift[] | undefined;
  refusal?: Refusal | undefined;
}

/** Heartbeats are no events, but what they say was spent must survive a crash. It is recorded this often at most. */
const SPEND_INTERVAL_MS = 1000;

const RESTORED = failure(
  'restored',
  'Redis was restored from a backup, after which this attempt may have run.',
);

const refusalOf = ({ code, message }: Failure): Refusal => new Refusal(code as Refusal['code'], message);
const stale = (why: string): Answer => ({ refusal: new Refusal('stale-attempt', why) });

/** Answers a reply whose token is known to be the attempt's. */
export function answerReply(
  recorder: Recorder,
  node: TaskNode,
  attempt: Attempt,
  command: AgentReply,
): Answer {
  const { reply, skewMs } = command;
  if (reply.type === 'call' && reply.op === TASK_STATE_OP) return {};
  if (attempt.end) return answerLate(recorder, node, attempt.end, reply);
  if (skewMs !== undefined && !attempt.isSkewed) {
    recorder.record('clock-skew-detected', node.path, {
      agent: attempt.terms.agent,
      aheadMs: Math.round(skewMs),
    });
  }
  switch (reply.type) {
    case 'ack':
      return answerAck(recorder, node, attempt, reply, command);
    case 'nack':
      return answerNack(recorder, node, attempt, reply);
    case 'heartbeat':
    case 'progress':
      keepAlive(recorder, attempt, reply.usage);
      return {};
    case 'checkpoint':
      keepAlive(recorder, attempt);
      return answerCheckpoint(recorder, node, reply);
    case 'result':
      return answerResult(recorder, node, attempt, reply);
    case 'failure':
      return { outcome: answerFailure(recorder, node, reply) };
    case 'handoff':
      return answerHandoff(recorder, node, attempt.refusedHandoffs, reply);
    case 'suspend':
      return answerSuspend(recorder, node, reply);
    case 'call':
      keepAlive(recorder, attempt);
      if (isTraceOp(reply.op)) return { refusal: answerTraceCall(recorder, node, attempt, reply) };
      return { refusal: refusalOfCall(recorder, node, reply) };
    case 'invalid': {
      // An agent whose last word can't be read won't send another, so waiting for the timeout helps nobody.
      const isLastWord = reply.claimedType === 'result' || reply.claimedType === 'failure';
      const outcome = isLastWord ? failAttempt(recorder, node, { error: reply.error }, false) : undefined;
      return { outcome, refusal: refusalOf(reply.error) };
    }
  }
}

/** A last word that is repeated is accepted again. All else comes too late. */
function answerLate(recorder: Recorder, node: TaskNode, end: AttemptEnd, reply: AgentReply['reply']): Answer {
  if (isRepeat(recorder, node, end, reply)) return {};
  const isSignOfLife = reply.type === 'heartbeat' || reply.type === 'progress';
  if (isSignOfLife && end.outcome === 'interrupted' && end.error) return { refusal: refusalOf(end.error) };
  return stale(`The attempt is over: ${end.error?.message ?? `it was ${end.outcome}.`}`);
}

/** A second answer that differs is no repeat, and its sender must not be told that it counts. */
function isRepeat(recorder: Recorder, node: TaskNode, end: AttemptEnd, reply: AgentReply['reply']): boolean {
  const isOutput = (value: Json): boolean => {
    const output = Payload.check(value, 'output', recorder.context.limits);
    return output instanceof Payload && output.text === (node.outcome ?? node.held)?.output?.text;
  };
  switch (reply.type) {
    case 'result':
      return end.outcome === 'completed' && isOutput(reply.output);
    case 'handoff':
      return end.outcome === 'handed-off' && reply.to === node.handedOffTo && isOutput(reply.input);
    case 'suspend':
      return (
        end.outcome === 'suspended' && Object.keys(reply.requests).every((key) => end.requests?.includes(key))
      );
    case 'failure':
    case 'nack':
      return end.error?.code === reply.error.code && end.error.message === reply.error.message;
    default:
      return false;
  }
}

function answerAck(
  recorder: Recorder,
  node: TaskNode,
  attempt: Attempt,
  reply: AckReply,
  { user, releasedAtMs }: AgentReply,
): Answer {
  const { nonce, hash, instance, build } = reply;
  if (attempt.ack && attempt.ack.nonce !== nonce)
    return stale('Another delivery of this attempt was cleared to start.');
  if (attempt.beganAt === undefined) {
    if (hash !== attempt.terms.hash) {
      const message = `The task was sent as ${attempt.terms.hash}, and received as ${quoted(hash)}.`;
      const refusal = new Refusal('hash-mismatch', message);
      return { outcome: failAttempt(recorder, node, { error: refusal.failure, hash }), refusal };
    }
    const obstacle = stopAtObstacle(recorder, node, attempt);
    if (obstacle) return obstacle;
    const error = reasonToPassOver(recorder, node.step.agent, build);
    if (error)
      return {
        outcome: returnAttempt(recorder, node, { error, retryAfterMs: 0 }),
        refusal: refusalOf(error),
      };
    const gateMs = releasedAtMs && Math.max(0, Math.round(releasedAtMs - attempt.scheduledAt));
    recorder.record('task-acked', node.path, { nonce, hash, instance, build, user, gateMs });
  } else {
    keepAlive(recorder, attempt);
  }
  requireUnhalted(recorder);
  return {};
}

/** For an agent that never acks, the attempt begins when the gate lets it out. */
export function dispatch(recorder: Recorder, node: TaskNode, attempt: Attempt): Answer {
  if (attempt.end || attempt.beganAt !== undefined) return {};
  const obstacle = stopAtObstacle(recorder, node, attempt);
  if (obstacle) return { outcome: obstacle.outcome };
  recorder.record('task-dispatched', node.path, {});
  requireUnhalted(recorder);
  return {};
}

/** Things may have changed while the task was in the broker's queue, out of the gate's reach. */
function stopAtObstacle(recorder: Recorder, node: TaskNode, attempt: Attempt): Answer | undefined {
  const outcome = giveUpIfDue(recorder, node);
  if (outcome?.error) return { outcome, refusal: refusalOf(outcome.error) };
  const { policy, restoredAtMs = 0 } = recorder.context;
  const error =
    attempt.scheduledAt < restoredAtMs
      ? RESTORED
      : barrierFor(policy, node.step.agent, recorder.context)?.failure;
  return (
    error && { outcome: returnAttempt(recorder, node, { error, retryAfterMs: 0 }), refusal: refusalOf(error) }
  );
}

/** A cancel takes a while to travel down to a child run, but its mark is there at once. */
function requireUnhalted(recorder: Recorder): void {
  const { id, terms } = recorder.run;
  if (terms.ancestors) recorder.unhalted = [...terms.ancestors, id];
}

function answerNack(recorder: Recorder, node: TaskNode, attempt: Attempt, reply: NackReply): Answer {
  if (attempt.ack && attempt.ack.nonce !== reply.nonce) {
    return stale('The attempt has begun, so only a nack with the nonce of its ack can end it.');
  }
  const { error, retryAfterMs, holdGate } = reply;
  return {
    outcome:
      retryAfterMs === undefined
        ? failAttempt(recorder, node, { error, isRejected: true, blame: 'failure' })
        : returnAttempt(recorder, node, { error, retryAfterMs, holdGate }),
  };
}

function keepAlive(recorder: Recorder, attempt: Attempt, usage?: Usage): void {
  const { now } = recorder.context;
  if (attempt.ack)
    recorder.effects.push({
      type: 'renew-lease',
      key: String(attempt.seq),
      untilMs: now + attempt.terms.leaseMs,
    });
  if (usage && hasGrown(attempt.usage, usage) && now - attempt.spentAt >= SPEND_INTERVAL_MS) {
    recorder.record('task-spent', attempt.path, { usage });
  }
}

function answerCheckpoint(recorder: Recorder, node: TaskNode, { key, value }: CheckpointReply): Answer {
  const { limits } = recorder.context;
  const saved = [...newestFirst(node.task?.carried.saved)];
  if (saved.some((checkpoint) => checkpoint.key === key)) return {};
  const payload = Payload.check(value, `The checkpoint ${quoted(key)}`, limits);
  if (payload instanceof Refusal) return { refusal: payload };
  if (saved.length >= limits.maxTaskCheckpoints) {
    return {
      refusal: new Refusal(
        'limit-exceeded',
        `A task may have at most ${limits.maxTaskCheckpoints} checkpoints.`,
      ),
    };
  }
  const bytes = saved.reduce((sum, checkpoint) => sum + checkpoint.value.bytes, payload.bytes);
  if (bytes > limits.maxPayloadBytes) {
    const message = `The task's checkpoints would be ${bytes} bytes, over the limit of ${limits.maxPayloadBytes} bytes.`;
    return { refusal: new Refusal('payload-too-large', message) };
  }
  recorder.record('task-checkpointed', node.path, { key, value: recorder.admit(payload) });
  return {};
}

function answerSuspend(recorder: Recorder, node: TaskNode, { requests, usage }: SuspendReply): Answer {
  const open = childrenFor(recorder, node, requests);
  if (open instanceof Refusal) return { refusal: open };
  recorder.record('task-suspended', node.path, { requests: Object.keys(requests), usage });
  return { open };
}

/** A failure that no retry can mend speaks of the task rather than the agent, so the breaker doesn't count it. */
function answerFailure(recorder: Recorder, node: TaskNode, reply: FailureReply): Outcome | undefined {
  const { error, usage, retryAfterMs, holdGate, retryable = true } = reply;
  if (retryAfterMs !== undefined)
    return returnAttempt(recorder, node, { error, retryAfterMs, holdGate, usage });
  return failAttempt(recorder, node, { error, usage, blame: retryable ? 'failure' : undefined }, retryable);
}
