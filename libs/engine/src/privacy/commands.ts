import { failure, isObject, MASK, Payload, Refusal } from '#contracts';
import type { CommandOf } from '../commands.js';
import { ROOT } from '../kernel/path.js';
import type { Recorder } from '../kernel/recorder.js';
import type { Run } from '../kernel/run.js';

/** What an open run closes with when its subject is erased. */
export const ERASURE = failure('canceled', 'Its subject was erased.');

/** A run that closed at its trace's limit can still be revealed. */
const ROOM_FOR_REVEALS_BYTES = 16 * 1024 * 1024;

/** Its event can follow a run's closing. */
export function recordReveal(recorder: Recorder, { reason }: CommandOf<'reveal'>): Refusal | undefined {
  const { run, context } = recorder;
  if (run.erasedAt !== undefined)
    return new Refusal('run-closed', `The run ${run.id} is erased, and has nothing left to reveal.`);
  if (recorder.traceBytes > context.limits.maxTraceBytes + ROOM_FOR_REVEALS_BYTES)
    return new Refusal('limit-exceeded', `The trace of the run ${run.id} has no room to record a reveal.`);
  recorder.record('run-revealed', ROOT, { reason });
  return undefined;
}

/** For a value from a person, who may have made it from what a view showed. */
export function refusalOfMask({ terms }: Run, given: Payload): Refusal | undefined {
  if (!terms.privacy || !given.text.includes(MASK)) return undefined;
  const message = `The value holds ${MASK}, which is a mask. Reveal the run, and send what really belongs there.`;
  return new Refusal('invalid-request', message);
}

/** A plain run would store a private run's answer to its mail in the clear, so it gets a mask instead. */
export function keepable(run: Run, signalId: string, body: Payload): Payload {
  const answer = signalId.startsWith('mail:') && !run.terms.privacy ? body.value : undefined;
  return isObject(answer) && answer.sensitive === true ? Payload.of({ ...answer, body: MASK }) : body;
}

/** The commit that stores this event destroys the run's key. */
export function recordErasure(recorder: Recorder): Refusal | undefined {
  const { run } = recorder;
  if (!run.closed) return new Refusal('invalid-request', `The run ${run.id} must be closed to be erased.`);
  if (run.erasedAt === undefined) recorder.record('run-erased', ROOT, {});
  return undefined;
}
