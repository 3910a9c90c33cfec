import type { Attempt, Run, RunEvent } from '#engine';
import { codeLabel } from './code-label.js';
import { type Instruments, seconds } from './instruments.js';

const instrumentsOf = (make: Instruments) => ({
  started: make.counter('muster_runs_started_total', ['namespace', 'workflow'], 'Runs that were accepted.'),
  closed: make.counter('muster_runs_closed_total', ['namespace', 'workflow', 'state'], 'Runs that closed.'),
  runSeconds: make.histogram(
    'muster_run_duration_seconds',
    ['namespace', 'workflow'],
    'From the submission of a run to its close.',
  ),
  attempts: make.counter('muster_attempts_total', ['namespace', 'agent', 'outcome'], 'Attempts that ended.'),
  attemptSeconds: make.histogram(
    'muster_attempt_duration_seconds',
    ['namespace', 'agent'],
    'From the go of an attempt to its end.',
  ),
  failures: make.counter(
    'muster_task_failures_total',
    ['namespace', 'agent', 'code'],
    'Tasks that failed for good.',
  ),
  fallbacks: make.counter(
    'muster_fallbacks_total',
    ['namespace', 'agent', 'kind'],
    'Fallbacks that fired, by the agent that failed.',
  ),
  breaches: make.counter(
    'muster_boundary_breaches_total',
    ['namespace', 'boundary'],
    'Failures that reached an agent outside their boundary.',
  ),
  tokens: make.counter(
    'muster_tokens_total',
    ['namespace', 'agent', 'direction'],
    'Model tokens of attempts that ended.',
  ),
  cost: make.counter(
    'muster_cost_usd_total',
    ['namespace', 'agent'],
    'Cost in US dollars of attempts that ended.',
  ),
  reviewsOpened: make.counter(
    'muster_reviews_opened_total',
    ['namespace', 'reason'],
    'Reviews and escalations that were opened.',
  ),
  reviewsDecided: make.counter(
    'muster_reviews_decided_total',
    ['namespace', 'verdict'],
    'Reviews that a person decided.',
  ),
  skews: make.counter(
    'muster_clock_skew_detections_total',
    ['namespace', 'agent'],
    'Attempts whose stamps came from too far ahead.',
  ),
});

/** The reasons for a review that are no error's code. */
const NOT_CODES = ['review', 'question', 'critical', 'auth-required'];

/** Counts the events of runs. Most events cost one `switch`. */
export class RunMetrics {
  private readonly of: ReturnType<typeof instrumentsOf>;

  constructor(make: Instruments) {
    this.of = instrumentsOf(make);
  }

  count(namespace: string, run: Run, event: RunEvent): void {
    const { of } = this;
    switch (event.type) {
      case 'run-submitted':
        of.started.inc({ namespace, workflow: workflowOf(run) });
        break;
      case 'run-closed': {
        const workflow = workflowOf(run);
        of.closed.inc({ namespace, workflow, state: event.data.state });
        of.runSeconds.observe({ namespace, workflow }, seconds(event.at - run.submitted.at));
        break;
      }
      case 'task-completed':
      case 'task-failed':
      case 'task-returned':
      case 'task-canceled':
      case 'task-handed-off':
      case 'task-suspended':
        this.countAttempt(namespace, attemptEndedBy(run, event));
        break;
      case 'task-interrupted': {
        // The attempt of a task that was suspended has been counted already.
        const attempt = attemptEndedBy(run, event);
        if (attempt?.end?.outcome === 'interrupted') this.countAttempt(namespace, attempt);
        break;
      }
      case 'failure-recorded': {
        const { agent, errorType, fallbackTriggered, boundary, boundaryBreach } = event.data;
        of.failures.inc({ namespace, agent, code: codeLabel(errorType) });
        if (fallbackTriggered) of.fallbacks.inc({ namespace, agent, kind: fallbackTriggered.split(':')[0] });
        if (boundary && boundaryBreach) of.breaches.inc({ namespace, boundary });
        break;
      }
      case 'review-opened': {
        const { reason } = event.data;
        of.reviewsOpened.inc({ namespace, reason: NOT_CODES.includes(reason) ? reason : codeLabel(reason) });
        break;
      }
      case 'review-decided':
        of.reviewsDecided.inc({ namespace, verdict: event.data.verdict });
        break;
      case 'clock-skew-detected':
        of.skews.inc({ namespace, agent: event.data.agent });
        break;
      default:
    }
  }

  private countAttempt(namespace: string, attempt: Attempt | undefined): void {
    if (!attempt?.end) return;
    const { of } = this;
    const {
      end,
      beganAt,
      usage,
      terms: { agent },
    } = attempt;
    of.attempts.inc({ namespace, agent, outcome: end.outcome });
    if (beganAt !== undefined) of.attemptSeconds.observe({ namespace, agent }, seconds(end.at - beganAt));
    if (usage?.inputTokens) of.tokens.inc({ namespace, agent, direction: 'input' }, usage.inputTokens);
    if (usage?.outputTokens) of.tokens.inc({ namespace, agent, direction: 'output' }, usage.outputTokens);
    if (usage?.costUsd) of.cost.inc({ namespace, agent }, usage.costUsd);
  }
}

export const workflowOf = ({ terms }: Run): string => terms.workflow ?? `agent:${terms.agent ?? ''}`;

/** The task's latest attempt, unless the same commit has already scheduled the next. */
export function attemptEndedBy(run: Run, event: RunEvent): Attempt | undefined {
  const latest = run.nodes.get(event.node)?.task?.latest ?? 0;
  for (let seq = Math.min(latest, event.seq); seq > 0; seq--) {
    const attempt = run.attempts.get(seq);
    if (attempt?.path === event.node) return attempt;
  }
  return undefined;
}
