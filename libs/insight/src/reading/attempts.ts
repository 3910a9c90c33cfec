import type { EventOf, RunEvent } from '#engine';
import type { StepRecord } from './trace.js';

/** The events of one attempt, or of one turn of it. */
export interface AttemptRecord {
  scheduled: EventOf<'task-scheduled'>;
  acked?: EventOf<'task-acked'>;
  ending?: RunEvent;
}

const ENDING = new Set<RunEvent['type']>([
  'task-completed',
  'task-failed',
  'task-returned',
  'task-canceled',
  'task-handed-off',
  'task-suspended',
  'task-interrupted',
]);

export function attemptsOf({ events }: StepRecord): AttemptRecord[] {
  const attempts: AttemptRecord[] = [];
  for (const event of events) {
    const latest = attempts.at(-1);
    if (event.type === 'task-scheduled') attempts.push({ scheduled: event });
    else if (latest && event.type === 'task-acked') latest.acked = event;
    else if (latest && ENDING.has(event.type)) latest.ending ??= event;
  }
  return attempts;
}

/** The event that has the world model and the declaration of a step's result, be it fresh or kept from another run. */
export const resultEventOf = ({ events }: StepRecord): RunEvent | undefined =>
  events.findLast(({ type }) => ['task-completed', 'task-handed-off', 'step-reused'].includes(type));
