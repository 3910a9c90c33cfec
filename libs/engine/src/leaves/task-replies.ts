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
  type ResultReply,
  type Usage,
} from '#contracts';
import type { AgentReply } from '../commands.js';
import { hasGrown } from '../kernel/budget.js';
import type { Attempt, AttemptEnd, Outcome } from '../kernel/run.js';
import { newestFirst } from '../kernel/table.js';
import type { Turn } from '../kernel/turn.js';
import { barrierFor } from '../policy/barriers.js';
import { failAttempt, giveUpIfDue, returnAttempt, type TaskNode } from './task.js';

/** What a reply leads to: the task may close, and the reply may be refused. */
export interface Answer {
  outcome?: Outcome | undefined;
  refusal?: Refusal;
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
export function answerReply(turn: Turn, node: TaskNode, attempt: Attempt, command: AgentReply): Answer {
  const { reply, skewMs } = command;
  if (attempt.end) return answerLate(turn, node, attempt.end, reply);
  if (skewMs !== undefined && !attempt.isSkewed) {
    turn.record('clock-skew-detected', node.path, {
      agent: attempt.terms.agent,
      aheadMs: Math.round(skewMs),
    });
  }
  switch (reply.type) {
    case 'ack':
      return answerAck(turn, node, attempt, reply);
    case 'nack':
      return answerNack(turn, node, attempt, reply);
    case 'heartbeat':
    case 'progress':
      keepAlive(turn, attempt, reply.usage);
      return {};
    case 'checkpoint':
      keepAlive(turn, attempt);
      return answerCheckpoint(turn, node, reply);
    case 'result':
      return answerResult(turn, node, reply);
    case 'failure':
      return { outcome: answerFailure(turn, node, reply) };
    case 'handoff':
    case 'suspend':
    case 'call':
      return { refusal: new Refusal('not-allowed', `This task takes no ${reply.type}.`) };
    case 'invalid': {
      // An agent whose last word can't be read won't send another, so waiting for the timeout helps nobody.
      const isLastWord = reply.claimedType === 'result' || reply.claimedType === 'failure';
      const outcome = isLastWord ? failAttempt(turn, node, { error: reply.error }, false) : undefined;
      return { outcome, refusal: refusalOf(reply.error) };
    }
  }
}

/** A last word that is repeated is accepted again. All else comes too late. */
function answerLate(turn: Turn, node: TaskNode, end: AttemptEnd, reply: AgentReply['reply']): Answer {
  const isRepeat =
    reply.type === 'result'
      ? end.outcome === 'completed' && isOutputOf(turn, node, reply)
      : (reply.type === 'failure' || reply.type === 'nack') &&
        end.error?.code === reply.error.code &&
        end.error.message === reply.error.message;
  return isRepeat ? {} : stale(`The attempt is over: ${end.error?.message ?? `it was ${end.outcome}.`}`);
}

/** A second result that differs is no repeat, and its sender must not be told that it counts. */
function isOutputOf({ context }: Turn, { outcome }: TaskNode, reply: ResultReply): boolean {
  const output = Payload.check(reply.output, 'output', context.limits);
  return output instanceof Payload && output.text === outcome?.output?.text;
}

function answerAck(turn: Turn, node: TaskNode, attempt: Attempt, reply: AckReply): Answer {
  const { nonce, hash, instance, build } = reply;
  if (attempt.ack && attempt.ack.nonce !== nonce)
    return stale('Another delivery of this attempt was cleared to start.');
  if (attempt.beganAt === undefined) {
    if (hash !== attempt.terms.hash) {
      const message = `The task was sent as ${attempt.terms.hash}, and received as ${quoted(hash)}.`;
      const refusal = new Refusal('hash-mismatch', message);
      return { outcome: failAttempt(turn, node, { error: refusal.failure, hash }), refusal };
    }
    const obstacle = stopAtObstacle(turn, node, attempt);
    if (obstacle) return obstacle;
    turn.record('task-acked', node.path, { nonce, hash, instance, build });
  } else {
    keepAlive(turn, attempt);
  }
  requireUnhalted(turn);
  return {};
}

/** For an agent that never acks, the attempt begins when the gate lets it out. */
export function dispatch(turn: Turn, node: TaskNode, attempt: Attempt): Answer {
  if (attempt.end || attempt.beganAt !== undefined) return {};
  const obstacle = stopAtObstacle(turn, node, attempt);
  if (obstacle) return { outcome: obstacle.outcome };
  turn.record('task-dispatched', node.path, {});
  requireUnhalted(turn);
  return {};
}

/** Things may have changed while the task was in the broker's queue, out of the gate's reach. */
function stopAtObstacle(turn: Turn, node: TaskNode, attempt: Attempt): Answer | undefined {
  const outcome = giveUpIfDue(turn, node);
  if (outcome?.error) return { outcome, refusal: refusalOf(outcome.error) };
  const { policy, restoredAtMs = 0 } = turn.context;
  const error =
    attempt.scheduledAt < restoredAtMs
      ? RESTORED
      : barrierFor(policy, node.step.agent, turn.context)?.failure;
  return (
    error && { outcome: returnAttempt(turn, node, { error, retryAfterMs: 0 }), refusal: refusalOf(error) }
  );
}

/** A cancel takes a while to travel down to a child run, but its mark is there at once. */
function requireUnhalted(turn: Turn): void {
  const { id, terms } = turn.run;
  if (terms.ancestors) turn.unhalted = [...terms.ancestors, id];
}

function answerNack(turn: Turn, node: TaskNode, attempt: Attempt, reply: NackReply): Answer {
  if (attempt.ack && attempt.ack.nonce !== reply.nonce) {
    return stale('The attempt has begun, so only a nack with the nonce of its ack can end it.');
  }
  const { error, retryAfterMs, holdGate } = reply;
  return {
    outcome:
      retryAfterMs === undefined
        ? failAttempt(turn, node, { error, isRejected: true, blame: 'failure' })
        : returnAttempt(turn, node, { error, retryAfterMs, holdGate }),
  };
}

function keepAlive(turn: Turn, attempt: Attempt, usage?: Usage): void {
  const { now } = turn.context;
  if (attempt.ack)
    turn.effects.push({
      type: 'renew-lease',
      key: String(attempt.seq),
      untilMs: now + attempt.terms.leaseMs,
    });
  if (usage && hasGrown(attempt.usage, usage) && now - attempt.spentAt >= SPEND_INTERVAL_MS) {
    turn.record('task-spent', attempt.path, { usage });
  }
}

function answerCheckpoint(turn: Turn, node: TaskNode, { key, value }: CheckpointReply): Answer {
  const { limits } = turn.context;
  const saved = [...newestFirst(node.task?.saved)];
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
  turn.record('task-checkpointed', node.path, { key, value: turn.admit(payload) });
  return {};
}

function answerResult(turn: Turn, node: TaskNode, reply: ResultReply): Answer {
  const { usage, declaration } = reply;
  const output = Payload.check(reply.output, 'output', turn.context.limits);
  if (output instanceof Refusal) {
    return { outcome: failAttempt(turn, node, { error: output.failure, usage }, false), refusal: output };
  }
  const worldModel = reply.worldModel && turn.admit(Payload.of(reply.worldModel as Json));
  turn.record('task-completed', node.path, { usage, declaration, worldModel });
  return { outcome: { state: 'completed', output: turn.admit(output) } };
}

/** A failure that no retry can mend speaks of the task rather than the agent, so the breaker doesn't count it. */
function answerFailure(turn: Turn, node: TaskNode, reply: FailureReply): Outcome | undefined {
  const { error, usage, retryAfterMs, holdGate, retryable = true } = reply;
  if (retryAfterMs !== undefined) return returnAttempt(turn, node, { error, retryAfterMs, holdGate, usage });
  return failAttempt(turn, node, { error, usage, blame: retryable ? 'failure' : undefined }, retryable);
}
