import { DURATION_HINT, parseDuration, Payload, Refusal } from '#contracts';
import type { SignalStep, TimerStep } from '#definitions';
import type { Node, Outcome } from '../kernel/node.js';
import type { Recorder } from '../kernel/recorder.js';
import type { Leaf } from './leaf.js';

const NOTHING: Outcome = { state: 'completed', output: Payload.of(null) };

export const timer: Leaf<TimerStep> = {
  begin(recorder, node) {
    const delayMs = parseDuration(node.input.value);
    if (delayMs === undefined) throw new Refusal('expression-error', `wait.for must be ${DURATION_HINT}.`);
    recorder.record('timer-set', node.path, { dueAtMs: recorder.context.now + delayMs });
    return undefined;
  },
  due: () => NOTHING,
};

export const signal: Leaf<SignalStep> = {
  begin(recorder, node) {
    recorder.record('signal-awaited', node.path, { name: node.step.signal });
    return takeSignal(recorder, node);
  },
};

/** Each signal ends one wait, the oldest signal first. */
export function takeSignal(recorder: Recorder, node: Node<SignalStep>): Outcome | undefined {
  const kept = recorder.run.signals.find(({ name }) => name === node.step.signal);
  if (!kept) return undefined;
  recorder.record('signal-taken', node.path, { name: kept.name });
  return { state: 'completed', output: kept.body };
}
