import type { Attempt, Run, RunEvent } from '#engine';
import { BY_AGENT, CALL_SECONDS, type Instruments, seconds } from '#service';
import type { EventFeed } from './event-feed.js';

const OUTCOMES = [
  'completed',
  'failed',
  'rejected',
  'returned',
  'canceled',
  'handed-off',
  'suspended',
  'interrupted',
] as const;

export function countAttempts(make: Instruments, { runs }: EventFeed): void {
  const attempts = make.counter(
    'muster_attempts_total',
    { ...BY_AGENT, outcome: OUTCOMES },
    'Attempts that ended.',
  );
  const durations = make.histogram(
    'muster_attempt_duration_seconds',
    BY_AGENT,
    'From the `go` of an attempt to its end.',
    CALL_SECONDS,
  );
  const tokens = make.counter(
    'muster_tokens_total',
    { ...BY_AGENT, direction: ['input', 'output'] },
    'Model tokens, counted as an attempt ends.',
  );
  const cost = make.counter(
    'muster_cost_usd_total',
    BY_AGENT,
    'Cost in US dollars, counted as an attempt ends.',
  );

  function count(muster_namespace: string, attempt: Attempt | undefined): void {
    if (!attempt?.end) return;
    const { end, beganAt, usage } = attempt;
    const { agent } = attempt.terms;
    attempts.inc({ muster_namespace, agent, outcome: end.outcome });
    if (beganAt !== undefined) durations.observe({ muster_namespace, agent }, seconds(end.at - beganAt));
    if (usage?.inputTokens) tokens.inc({ muster_namespace, agent, direction: 'input' }, usage.inputTokens);
    if (usage?.outputTokens) tokens.inc({ muster_namespace, agent, direction: 'output' }, usage.outputTokens);
    if (usage?.costUsd) cost.inc({ muster_namespace, agent }, usage.costUsd);
  }

  runs.on(
    ['task-completed', 'task-failed', 'task-returned', 'task-canceled', 'task-handed-off', 'task-suspended'],
    (event, namespace, run) => count(namespace, attemptEndedBy(run, event)),
  );
  runs.on('task-interrupted', (event, namespace, run) => {
    // The attempt of a task that was suspended has been counted already.
    const attempt = attemptEndedBy(run, event);
    if (attempt?.end?.outcome === 'interrupted') count(namespace, attempt);
  });
}

/** The task's latest attempt, unless the same commit has already scheduled the next. */
export function attemptEndedBy(run: Run, event: RunEvent): Attempt | undefined {
  const latest = run.nodes.get(event.node)?.task?.latest ?? 0;
  for (let seq = Math.min(latest, event.seq); seq > 0; seq--) {
    const attempt = run.attempts.get(seq);
    if (attempt?.path === event.node) return attempt;
  }
  return undefined;
}
