import { backoffMs } from '#clock';
import {
  ENVELOPE_BYTES,
  type Failure,
  failure,
  formatDuration,
  type Json,
  type Limits,
  MAX_KEY_LENGTH,
  Payload,
  PAYLOADS_PER_JOIN,
  Refusal,
  type Rule,
  rules,
  sha256,
  type Usage,
} from '#contracts';
import type { AttemptOptions, TaskStep } from '#definitions';
import { authorityFor } from '../kernel/authority.js';
import { overBudget } from '../kernel/budget.js';
import { Evaluation } from '../kernel/evaluation.js';
import type { DataOf, Scheduling } from '../kernel/events.js';
import { isFrozen } from '../kernel/freeze.js';
import type { Node, Outcome } from '../kernel/node.js';
import { keyOf } from '../kernel/path.js';
import type { Recorder } from '../kernel/recorder.js';
import { countsAgainstRun, currentAttempt, lineageOf, parentOf, runDeadline } from '../kernel/run.js';
import { stageOf } from '../patterns/recover.js';
import { barrierFor } from '../policy/barriers.js';
import { colleaguesBriefing } from './colleagues.js';
import type { Leaf } from './leaf.js';
import { readsBoards } from './task-boards.js';
import { breachOfSchema, contractOf, withPromise } from './task-contract.js';
import { taskBody } from './task-message.js';
import { hearAnswer } from './task-turns.js';

export type TaskNode = Node<TaskStep>;

/** An agent that keeps saying "later, at once" is slowed by this much more each time, up to the most. */
const RETURN_FLOOR = { stepMs: 50, mostMs: 5000 };

const FAIRNESS_KEY: Rule = {
  expected: `plain text of at most ${MAX_KEY_LENGTH} characters`,
  accepts: (key) => key === '' || rules.KEY.accepts(key),
};

export const task: Leaf<TaskStep> = {
  begin: (recorder, node) => beginTurn(recorder, node),
  childClosed: (recorder, node, child) => hearAnswer(recorder, node, child),

  due(recorder, node) {
    const attempt = currentAttempt(recorder.run, node);
    if (!attempt) return schedule(recorder, node);
    const message = `The attempt took longer than its timeout of ${formatDuration(attempt.terms.timeoutMs)}.`;
    return failAttempt(recorder, node, { error: failure('timeout', message), blame: 'failure' });
  },

  abandon(recorder, node) {
    if (currentAttempt(recorder.run, node)) recorder.record('task-canceled', node.path, {});
  },
};

/** A task's first turn, or its next after a suspension or an interrupt. */
export function beginTurn(recorder: Recorder, node: TaskNode): Outcome | undefined {
  if (!readsBoards(recorder, node)) return admit(recorder, node);
  recorder.record('task-gathering', node.path, {});
  return undefined;
}

/** Schedules the task, or queues it behind the run's concurrency. */
export function admit(recorder: Recorder, node: TaskNode): Outcome | undefined {
  const { run, context } = recorder;
  if (
    run.tasksInFlight < context.limits.runConcurrency ||
    node.task?.isCounted ||
    !countsAgainstRun(run, node)
  )
    return schedule(recorder, node);
  recorder.record('task-queued', node.path, {});
  return undefined;
}

function option(
  { context: { policy, limits } }: Recorder,
  { step }: TaskNode,
  name: keyof AttemptOptions,
): number {
  return step[name] ?? policy.catalog.Agent.get(step.agent)?.[name] ?? limits[name];
}

/** Fixes the bytes of the task's next attempt, and brings it to the gate. */
export function schedule(recorder: Recorder, node: TaskNode): Outcome | undefined {
  if (isFrozen(recorder.run, node) || recorder.run.awaitedReloads.includes(node.step.agent)) {
    recorder.record('step-held', node.path, {});
    return undefined;
  }
  const contract = contractOf(recorder, node);
  const error =
    reasonToGiveUp(recorder, node) ??
    (node.task?.latest ? undefined : breachOfSchema(contract, 'input', node.input));
  if (error) return { state: 'failed', error };
  const { run, context } = recorder;
  const { agent } = node.step;
  const briefing = withPromise(colleaguesBriefing(recorder, node), recorder, agent, contract);
  const terms: Scheduling = {
    agent,
    contract: contract?.name,
    authority: authorityFor(recorder, node, agent),
    attempt: (node.task?.spent ?? 0) + 1,
    leaseMs: option(recorder, node, 'leaseMs'),
    timeoutMs: Math.min(option(recorder, node, 'timeoutMs'), timeLeftForSubtask(recorder, node)),
    briefing: briefing && recorder.admit(Payload.of(briefing as Json)),
    hash: '',
    priority: node.step.priority ?? run.terms.priority,
    fairnessKey: fairnessKeyOf(recorder, node),
    isRetry: node.task?.hasFailed ? true : undefined,
    handshake: context.policy.catalog.Agent.get(agent)?.handshake === false ? false : undefined,
  };
  const { seq, hlc } = recorder.next;
  const body = taskBody(context.namespace, run, node, { seq, hlc, terms, carried: node.task?.carried });
  checkSize(body, context.limits);
  terms.hash = sha256(body);
  recorder.record('task-scheduled', node.path, terms);
  return undefined;
}

function fairnessKeyOf({ run, context }: Recorder, { step, path }: TaskNode): string | undefined {
  if (step.fairnessKey === undefined) return run.terms.fairnessKey;
  const key = new Evaluation(run, path, context.limits).text(step.fairnessKey, 'fairnessKey', FAIRNESS_KEY);
  // Gates hold their keys in the clear.
  return key && run.veil?.hasSensitiveKey(step, 'fairnessKey') ? (context.pseudonymOf ?? sha256)(key) : key;
}

/** The kernel closes a subtask with its parent in any case. This way its agent knows beforehand. */
function timeLeftForSubtask({ run, context }: Recorder, node: TaskNode): number {
  if (node.opening.request === undefined) return Infinity;
  const deadlines = [...lineageOf(run, node)].map(({ expiresAt = Infinity }) => expiresAt);
  return Math.max(1, Math.min(runDeadline(run), ...deadlines) - context.now);
}

/** Its input, checkpoints, answers and briefing are each bounded alone. Together they must still fit the broker. */
function checkSize(body: string, { maxPayloadBytes }: Limits): void {
  const limit = PAYLOADS_PER_JOIN * maxPayloadBytes + ENVELOPE_BYTES;
  // No character takes more than three bytes for each of its UTF-16 units.
  if (body.length * 3 <= limit || Buffer.byteLength(body) <= limit) return;
  throw new Refusal(
    'payload-too-large',
    `With all that it carries, the task is ${Buffer.byteLength(body)} bytes, over the limit of ${limit} bytes.`,
  );
}

/** Why the task should fail rather than wait for its agent. */
function reasonToGiveUp({ run, context }: Recorder, node: TaskNode): Failure | undefined {
  const barrier = barrierFor(context.policy, node.step.agent, context);
  if (barrier?.kind === 'shed') return barrier.failure;
  if (barrier?.kind === 'breaker') {
    const around = parentOf(run, node);
    const tried = around?.step.kind === 'route' ? around : node;
    const parent = parentOf(run, tried)?.step;
    if (parent?.kind === 'recover' && parent.fallback && stageOf(keyOf(tried.path)).stage === 'try')
      return barrier.failure;
  }
  return overBudget(run);
}

/**
 * Takes back an attempt that has not begun, if its task should give up. The attempt is not counted.
 */
export function giveUpIfDue(recorder: Recorder, node: TaskNode): Outcome | undefined {
  const error = reasonToGiveUp(recorder, node);
  if (!error) return undefined;
  recorder.record('task-returned', node.path, { error });
  return { state: 'failed', error };
}

/** Ends the open attempt, and tries again if the failure allows it and attempts are left. */
export function failAttempt(
  recorder: Recorder,
  node: TaskNode,
  failed: Omit<DataOf<'task-failed'>, 'retryAtMs'>,
  isRetryable = true,
): Outcome | undefined {
  const { now, random } = recorder.context;
  const failures = (node.task?.spent ?? 0) + 1;
  if (!isRetryable || failures >= option(recorder, node, 'attempts')) {
    recorder.record('task-failed', node.path, failed);
    return { state: failed.isRejected ? 'rejected' : 'failed', error: failed.error };
  }
  const firstMs = option(recorder, node, 'backoffMs');
  const mostMs = node.step.maxBackoffMs ?? Math.max(firstMs, option(recorder, node, 'maxBackoffMs'));
  const delayMs = backoffMs(random, failures, firstMs, mostMs);
  recorder.record('task-failed', node.path, { retryAtMs: now + delayMs, ...failed });
  return delayMs === 0 ? schedule(recorder, node) : undefined;
}

/** Ends the open attempt at no cost. The task is sent again, with a new id and token. */
export function returnAttempt(
  recorder: Recorder,
  node: TaskNode,
  later: { error: Failure; retryAfterMs: number; holdGate?: boolean; usage?: Usage },
): Outcome | undefined {
  const { now } = recorder.context;
  const { error, retryAfterMs, holdGate, usage } = later;
  const floorMs = Math.min((node.task?.returns ?? 0) * RETURN_FLOOR.stepMs, RETURN_FLOOR.mostMs);
  const delayMs = Math.max(Math.ceil(retryAfterMs), floorMs);
  const holdUntilMs = holdGate ? now + Math.ceil(retryAfterMs) : undefined;
  recorder.record('task-returned', node.path, { error, usage, retryAtMs: now + delayMs, holdUntilMs });
  return delayMs === 0 ? schedule(recorder, node) : undefined;
}
