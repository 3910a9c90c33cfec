import { randomHex } from '#clock';
import { type Effect, isClosedState, isObject, needsPerson, Payload, Refusal } from '#contracts';
import type { RunEvent } from '../kernel/events.js';
import { ROOT } from '../kernel/path.js';
import type { Recorder } from '../kernel/recorder.js';
import type { Run } from '../kernel/run.js';
import type { Outgoing } from '../machine.js';

/** At one time, and in a run's whole life. */
const MAX_PUSH_TARGETS = 10;
const MAX_PUSH_REGISTRATIONS = 100;
const REMEMBERED_ANSWERS = 100;

/** Where a client wants to hear that a run has come to rest. */
export interface PushTarget {
  id: string;
  url: string;
  token?: string | undefined;
  authentication?: { scheme: string; credentials?: string | undefined } | undefined;
  /** Who registered it, and with which API token. Nobody else sees it. */
  owner: string;
  ownerToken?: { id: string; expiresAt: string | undefined } | undefined;
}

/** `withdrawn` is its owner's doing. */
export type PushEnd = 'withdrawn' | 'undeliverable' | 'unauthorized';

export type A2aCommand =
  | { type: 'register-push'; target: PushTarget; origin: string }
  | { type: 'remove-push'; registration: number; code: PushEnd }
  /** Ties a message to the review that it answers, so that a repeat of it can't decide the next one. */
  | { type: 'address-answer'; hash: string; review: string };

export interface A2aEvents {
  /** No view shows `credentials`, and the archive gets only their hash, which their `salt` keeps from confirming a guess. */
  'push-registered': { origin: string; credentials: Payload };
  /** `registration` is the `seq` of the event that registered it. */
  'push-removed': { registration: number; code: PushEnd };
  'answer-addressed': { hash: string; review: string };
}

/** What A2A clients have left with a run. It is replaced, and never changed. */
export interface Correspondence {
  readonly pushes: readonly { seq: number; at: number; credentials: Payload }[];
  readonly registrations: number;
  readonly answers: readonly A2aEvents['answer-addressed'][];
}

const NONE: Correspondence = { pushes: [], registrations: 0, answers: [] };

/** An erased run has none left, and neither has a plain one in the archive. */
export const pushTargetsOf = ({ correspondence = NONE }: Run): (PushTarget & { seq: number })[] =>
  correspondence.pushes.flatMap(({ seq, credentials: { value } }) =>
    isObject(value) ? { ...(value.target as unknown as PushTarget), seq } : [],
  );

export const reviewAddressedBy = ({ correspondence = NONE }: Run, hash: string): string | undefined =>
  correspondence.answers.find((answer) => answer.hash === hash)?.review;

export function correspond(recorder: Recorder, command: A2aCommand): Refusal | undefined {
  const { run, context } = recorder;
  if (run.erasedAt !== undefined) return new Refusal('run-closed', `The run ${run.id} is erased.`);
  if (command.type === 'register-push') return register(recorder, command.target, command.origin);
  if (command.type === 'remove-push') {
    const { registration, code } = command;
    if (run.correspondence?.pushes.some(({ seq }) => seq === registration))
      recorder.record('push-removed', ROOT, { registration, code });
  } else if (!run.closed && reviewAddressedBy(run, command.hash) === undefined) {
    if (recorder.traceBytes > context.limits.maxTraceBytes)
      return new Refusal('limit-exceeded', `The trace of the run ${run.id} has no room for an answer.`);
    recorder.record('answer-addressed', ROOT, { hash: command.hash, review: command.review });
  }
  return undefined;
}

/** It takes the place of its owner's earlier one with the same id. */
function register(recorder: Recorder, target: PushTarget, origin: string): Refusal | undefined {
  const { pushes, registrations } = recorder.run.correspondence ?? NONE;
  const earlier = pushTargetsOf(recorder.run).find(
    ({ id, owner }) => id === target.id && owner === target.owner,
  );
  if (earlier && JSON.stringify(earlier) === JSON.stringify({ ...target, seq: earlier.seq }))
    return undefined;
  if (registrations >= MAX_PUSH_REGISTRATIONS || (!earlier && pushes.length >= MAX_PUSH_TARGETS)) {
    return new Refusal(
      'limit-exceeded',
      `A run takes at most ${MAX_PUSH_TARGETS} push notification configs at a time, and ${MAX_PUSH_REGISTRATIONS} in all.`,
    );
  }
  if (earlier) recorder.record('push-removed', ROOT, { registration: earlier.seq, code: 'withdrawn' });
  const text = JSON.stringify({ target, salt: randomHex(recorder.context.random, 32) });
  recorder.record('push-registered', ROOT, { origin, credentials: recorder.admit(Payload.fromText(text)) });
  return undefined;
}

export function evolveCorrespondence(run: Run, { type, data, seq, at }: RunEvent): void {
  const before = run.correspondence ?? NONE;
  if (type === 'push-registered') {
    const pushes = [...before.pushes, { seq, at, credentials: data.credentials }];
    run.correspondence = { ...before, pushes, registrations: before.registrations + 1 };
  } else if (type === 'push-removed')
    run.correspondence = { ...before, pushes: before.pushes.filter((one) => one.seq !== data.registration) };
  else if (type === 'answer-addressed')
    run.correspondence = { ...before, answers: [...before.answers, data].slice(-REMEMBERED_ANSWERS) };
}

/** A target that comes late is told at once, so a client can't lose a race with its run. */
export function pushEffects({ correspondence = NONE, state, stateSeq }: Run, { seq }: RunEvent): Effect[] {
  if (!isClosedState(state) && !needsPerson(state)) return [];
  return correspondence.pushes
    .filter((push) => seq === stateSeq || seq === push.seq)
    .map((push) => ({ type: 'send', key: `push:${push.seq}:${stateSeq}` }));
}

/** News of a state that the run has left is dropped, so a retry never follows the news of a later one. */
export function renderPush(run: Run, registration: number, stateSeq: number): Outgoing | undefined {
  const registeredAt = run.correspondence?.pushes.find(({ seq }) => seq === registration)?.at ?? 0;
  const target = pushTargetsOf(run).find(({ seq }) => seq === registration);
  if (!target || stateSeq !== run.stateSeq) return undefined;
  return { type: 'push', registration, target, atMs: Math.max(run.stateAt, registeredAt) };
}
