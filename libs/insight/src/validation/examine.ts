import {
  type EventView,
  type Failure,
  isObject,
  type Json,
  pointerPart,
  type RunView,
  type ValidationFinding,
} from '#contracts';
import { isEscalation } from '../escalations.js';

/** A run that ends with one of these did not stop by itself: a limit stopped it. */
const RUNAWAY = new Set(
  'ttl-expired timeout hop-limit round-limit deadlock over-budget limit-exceeded'.split(' '),
);

/** An attempt that ends with one of these broke the protocol or its contract, even if a retry made up for it. */
const BREACHES = new Set(
  'contract-breach hash-mismatch invalid-reply invalid-output lease-lapsed undeliverable payload-too-large payload-too-deep unsafe-number'.split(
    ' ',
  ),
);

export type Fault = Omit<ValidationFinding, 'case'>;

/** What one run's events show, by the stage that each belongs to. */
export type Faults = Record<'termination' | 'protocol' | 'success', Fault[]>;

const failureIn = ({ error }: EventView['data']): Failure | undefined =>
  error as unknown as Failure | undefined;
const textOf = (value: Json | undefined): string => (typeof value === 'string' ? value : '');

function faultIn({ type, node, data }: EventView): [keyof Faults, string] | undefined {
  const place = node === '' ? 'The run' : `The step ${node}`;
  const { code = '', message = '' } = failureIn(data) ?? {};
  switch (type) {
    case 'task-failed':
      return BREACHES.has(code)
        ? ['protocol', `${place} had an attempt fail with ${code}: ${message}`]
        : undefined;
    case 'handoff-refused':
    case 'access-denied':
      return ['protocol', `${place} was refused: ${message}`];
    case 'review-opened': {
      const reason = textOf(data.reason);
      if (!isEscalation(reason)) return undefined;
      return [stageOf(reason), `${place} was escalated to a person for ${reason}: ${textOf(data.message)}`];
    }
    // A person may have supplied the answer.
    case 'step-taken-over':
    case 'task-instructed':
      return ['success', `${place} had help from a person.`];
    default:
      return undefined;
  }
}

const stageOf = (code: string): keyof Faults =>
  RUNAWAY.has(code) ? 'termination' : BREACHES.has(code) ? 'protocol' : 'success';

/** The agents that never took a task, which is the usual reason why a first validation times out. */
export function absenteesIn(events: readonly EventView[]): string[] {
  const waiting = new Map<string, string>();
  for (const { type, node, data } of events) {
    if (type === 'task-scheduled') waiting.set(node, textOf(data.agent));
    else if (type.startsWith('task-') && type !== 'task-canceled') waiting.delete(node);
  }
  return [...waiting.values()];
}

/** Reads a closed run. The error of a child run is left to its parent, which may have recovered from it. */
export function faultsOf({ id: run, error, parent }: RunView, events: readonly EventView[]): Faults {
  const faults: Faults = { termination: [], protocol: [], success: [] };
  for (const event of events) {
    const [stage, message = ''] = faultIn(event) ?? [];
    if (stage) faults[stage].push({ run, message, events: [event.seq] });
  }
  if (error && parent === undefined)
    faults[stageOf(error.code)].push({ run, message: `It ended with ${error.code}: ${error.message}` });
  return faults;
}

/** JSON Pointers to where an output lacks what is expected of it. An object may hold more, and a list may not. */
export function* shortfalls(
  expected: Json | undefined,
  actual: Json | undefined,
  path = '',
): Iterable<string> {
  if (expected === undefined || expected === actual) return;
  if (isObject(expected) && isObject(actual)) {
    for (const [key, member] of Object.entries(expected)) {
      yield* shortfalls(
        member,
        Object.hasOwn(actual, key) ? actual[key] : undefined,
        path + pointerPart(key),
      );
    }
  } else if (Array.isArray(expected) && Array.isArray(actual) && expected.length === actual.length) {
    for (const [at, item] of expected.entries()) yield* shortfalls(item, actual[at], `${path}/${at}`);
  } else yield path;
}
