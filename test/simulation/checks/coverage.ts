import type { GraphMember, Step } from '#definitions';
import { SCHEDULE_PREFIX, type Event, type RunEvent } from '#engine';
import type { Names } from '../tally.js';
import type { World } from '../world.js';
import type { Check } from './ledger.js';
import type { Trace } from './trace.js';
import { type Ending, endingOf, parentOf, type TracedNode } from './traced-node.js';

/** Judges nothing: it counts what really ran, so that a part that no seed reaches shows. */
export class Coverage implements Check {
  constructor(private readonly world: World) {}

  otherEvent(_log: string, { type }: Event): void {
    this.world.count('outcome', `event ${type}`);
  }

  event(trace: Trace, event: RunEvent): void {
    for (const outcome of [outcomeOf(event), teamOutcomeOf(trace, event)])
      if (outcome) this.world.count('outcome', outcome);
    for (const step of stepsShownBy(trace, event)) if (step) this.world.count('step', step);
  }
}

type Shown = (Names['step'] | false | undefined)[];

function outcomeOf({ type, data }: RunEvent): string | undefined {
  switch (type) {
    case 'task-completed':
      return 'attempt completed';
    case 'task-canceled':
      return 'attempt canceled';
    case 'task-failed':
      return `attempt failed: ${data.error.code}`;
    case 'task-returned':
      return `attempt returned: ${data.error.code}`;
    case 'run-closed':
      return data.state === 'failed' ? `run failed: ${data.error.code}` : `run ${data.state}`;
    case 'step-held':
      return data.state && 'result held';
    case 'step-taken-over':
      return `takeover: ${data.action}`;
    case 'step-reused':
      return data.isSupplied ? 'result supplied' : 'result kept';
    case 'drift-detected':
      return `drift from ${data.peer ? 'a peer' : 'what is published'}: ${data.action}`;
    case 'freeze-narrowed':
    case 'run-starved':
    case 'task-queued':
    case 'clock-skew-detected':
      return `event ${type}`;
    default:
      return undefined;
  }
}

const inWords = ({ state, error }: Ending): string =>
  state === 'failed' ? `failed: ${error?.code ?? ''}` : state;

function teamOutcomeOf({ nodes }: Trace, event: RunEvent): string | undefined {
  const node = nodes.get(event.node);
  switch (event.type) {
    case 'step-closed':
      return node && endingAt(node, endingOf(event));
    case 'review-opened':
      return node?.parent?.step.kind === 'cycle' ? `cycle escalated: ${event.data.reason}` : undefined;
    case 'review-decided': {
      const { kind } = node?.parent?.step ?? {};
      if (kind === 'cycle') return `cycle's escalation: ${event.data.verdict}`;
      return kind === 'task' ? `${node?.opening?.asking?.code ?? ''}: ${event.data.verdict}` : undefined;
    }
    case 'request-answered':
      return event.data.error?.code === 'interrupted' ? 'request interrupted' : undefined;
    case 'control-returned':
      return `control returned: ${event.data.because}`;
    case 'vote-missed':
      return `vote missed: ${event.data.code}`;
    case 'seam-crossed':
    case 'task-handed-off':
    case 'task-suspended':
    case 'task-interrupted':
    case 'task-instructed':
    case 'budget-raised':
    case 'step-superseded':
    case 'review-reused':
      return `event ${event.type}`;
    default:
      return undefined;
  }
}

function endingAt({ step, opening }: TracedNode, ending: Ending): string | undefined {
  if (['vote', 'verify', 'crew', 'cycle', 'critical'].includes(step.kind))
    return `${step.kind} ${inWords(ending)}`;
  if (opening?.request !== undefined) {
    const what =
      step.kind !== 'task' ? `wait for a ${step.kind}` : opening.briefing ? 'subtask' : 'consultation';
    return `${what} ${inWords(ending)}`;
  }
  return opening?.thread === undefined ? undefined : `task in a thread ${inWords(ending)}`;
}

function stepsShownBy(trace: Trace, { type, node, data }: RunEvent): Shown {
  switch (type) {
    case 'run-submitted':
      return [
        data.startAtMs !== undefined && 'delayed start',
        data.origin?.log.startsWith(SCHEDULE_PREFIX) && 'scheduled start',
      ];
    case 'run-started':
    case 'step-opened':
      return opened(trace, node, trace.step(data.step));
    case 'step-skipped':
      return [`skipped by ${data.because}`];
    case 'step-closed':
      return [data.state === 'failed' && memberAt(trace, node)?.mayFail && 'onFailure continue'];
    case 'task-scheduled':
      return [data.isRetry && 'retry'];
    case 'task-dispatched':
      return ['no handshake'];
    default:
      return [];
  }
}

function opened(trace: Trace, path: string, step: Step): Shown {
  const { kind } = step;
  const join = memberAt(trace, path)?.join;
  const isFallback = /\/fallback-\d+$/.test(path);
  return [
    kind !== 'graph' && kind !== 'recover' && kind !== 'round' && kind,
    /\/work-[2-9]$/.test(path) && 'rework',
    join && `join ${join}`,
    kind === 'forEach' && step.concurrency !== undefined && 'forEach with concurrency',
    kind === 'forEach' && step.minSuccess !== undefined && 'forEach with minSuccess',
    /\/escalation-\d+$/.test(path) && 'onFailure escalate',
    isFallback && (kind === 'task' || kind === 'script' || kind === 'review') && `fallback ${kind}`,
  ];
}

function memberAt({ nodes }: Trace, path: string): GraphMember | undefined {
  const graph = nodes.get(parentOf(path))?.step;
  const name = path.slice(path.lastIndexOf('/') + 1);
  return graph?.kind === 'graph' ? graph.members.find(({ step }) => step.name === name) : undefined;
}
