import { formatTime, isObject, type Json, type SequenceMessage } from '#contracts';
import type { RunEvent } from '#engine';
import { giverOfControl } from './handoffs.js';
import { shownPathOf } from './outline.js';
import { agentOf, type StepRecord, titleOf, type Trace } from './trace.js';

export const MUSTER = 'Muster';
export const PEOPLE = 'People';
const MAX_TEXT_LENGTH = 300;

type Message = Pick<SequenceMessage, 'kind' | 'from' | 'to' | 'text'>;

/** Who asked whom for what in one run, and what came of it, in the order of its events. */
export function sequenceOf(trace: Trace): SequenceMessage[] {
  const steps = new Map<RunEvent, StepRecord>();
  for (const step of trace.steps) for (const event of step.events) steps.set(event, step);
  // Who had each task at the time, since a person can give it to another.
  const agents = new Map<StepRecord, string>();
  return trace.events.flatMap((event) => {
    const step = steps.get(event);
    if (step && event.type === 'task-scheduled') agents.set(step, event.data.agent);
    const message =
      aboutRun(trace, event) ??
      (step && (aboutTask(step, event, agents.get(step)) ?? aboutOthers(step, event)));
    if (!message) return [];
    const { text } = message;
    return {
      seq: event.seq,
      at: formatTime(event.at),
      path: (step && shownPathOf(step)) || undefined,
      ...message,
      text: text.length > MAX_TEXT_LENGTH ? `${text.slice(0, MAX_TEXT_LENGTH)}…` : text,
    };
  });
}

function wordsOf(value: Json | undefined): string {
  if (isObject(value) && typeof value.code === 'string' && typeof value.message === 'string')
    return `${value.code} - ${value.message}`;
  return typeof value === 'string' ? value : value === undefined ? '' : JSON.stringify(value);
}

const sentence = (...parts: (string | false | undefined)[]): string => parts.filter(Boolean).join(', ');

function aboutRun(trace: Trace, event: RunEvent): Message | undefined {
  const note = (text: string, field?: string): Message => ({
    kind: 'note',
    from: MUSTER,
    text: sentence(`${trace.run.name} ${text}`, field && wordsOf(trace.shown(event, field))),
  });
  if (event.type === 'run-submitted') return note('submitted');
  if (event.type === 'run-frozen') return note('frozen', 'reason');
  if (event.type === 'run-resumed') return note('resumed');
  return event.type === 'run-closed' ? note(event.data.state, 'error') : undefined;
}

function aboutTask(step: StepRecord, event: RunEvent, agent: string | undefined): Message | undefined {
  if (agent === undefined) return undefined;
  const asker = (step.parent && agentOf(step.parent)) ?? MUSTER;
  const answer = (kind: 'answer' | 'failure', outcome: string): Message => ({
    from: agent,
    to: asker,
    kind,
    text: sentence(`${titleOf(step)} ${outcome}`, wordsOf(step.trace.shown(event, 'error'))),
  });
  switch (event.type) {
    case 'task-scheduled': {
      const { attempt, agent: to } = event.data;
      const giver = attempt === 1 ? giverOfControl(step) : undefined;
      const text = sentence(titleOf(step), giver && 'handed off', attempt > 1 && `attempt ${attempt}`);
      return { from: giver ?? asker, to, kind: 'request', text };
    }
    case 'task-completed':
      return answer('answer', 'completed');
    case 'task-failed':
      return answer('failure', 'failed');
    case 'task-returned':
      return answer('failure', 'returned');
    case 'task-canceled':
      return answer('failure', 'canceled');
    default:
      return undefined;
  }
}

function aboutOthers(step: StepRecord, event: RunEvent): Message | undefined {
  const { trace, node } = step;
  const about = (text: string): string => `${titleOf(step)} ${text}`;
  const note = (text: string): Message => ({ kind: 'note', from: MUSTER, text: about(text) });
  const child = node.step.kind === 'child' && node.child ? `workflow ${node.step.workflow}` : undefined;
  switch (event.type) {
    case 'review-opened':
      return { from: MUSTER, to: PEOPLE, kind: 'request', text: sentence(titleOf(step), event.data.reason) };
    case 'review-decided':
    case 'step-taken-over': {
      const act = event.type === 'review-decided' ? event.data.verdict : event.data.action;
      const text = sentence(
        about(`${act} by ${event.actor ?? 'unknown'}`),
        wordsOf(trace.shown(event, 'reason')),
      );
      return { from: PEOPLE, to: MUSTER, kind: 'answer', text };
    }
    case 'vote-tallied':
      return note(
        event.data.decision ? `decided ${wordsOf(trace.shown(event, 'decision'))}` : 'has no consensus',
      );
    case 'verdict-given':
      return {
        kind: 'note',
        from: event.data.agent,
        text: about(`${event.data.pass ? 'passes' : 'fails'}, score ${event.data.score}`),
      };
    case 'child-started':
      return child ? { from: MUSTER, to: child, kind: 'request', text: titleOf(step) } : undefined;
    case 'step-closed': {
      const kind = event.data.output ? 'answer' : 'failure';
      return child ? { from: child, to: MUSTER, kind, text: about(event.data.state) } : undefined;
    }
    case 'step-skipped':
      return note('skipped');
    case 'step-reused':
      return note(event.data.isSupplied ? 'supplied by a person' : 'kept from an earlier run');
    case 'signal-taken':
      return note(`got the signal ${event.data.name}`);
    default:
      return undefined;
  }
}
