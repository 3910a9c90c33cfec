import type { EventView, ProgressView, RunView } from '#contracts';
import type { RunEvent } from '#engine';
import {
  aside,
  count,
  formatFailure,
  formatGrant,
  formatUsage,
  glimpse,
  nameOf,
  roughly,
  stateSpan,
} from './format.js';
import { hasStory, storyOf } from './stories.js';
import { pad } from './table.js';
import { bold, dim, green, red, safeJson, type Span, yellow } from './terminal.js';

interface Step {
  openedAtMs: number;
  agent?: string;
  attempt?: number;
  beganAtMs?: number;
  /** The end of its last attempt has said all that its closing would. */
  isEndTold?: boolean;
}

const OFFSET_WIDTH = 8;
const MAX_STEP_WIDTH = 32;

/** Turns a run's events, in order, into lines of offset, step and what happened. */
export class Timeline {
  private readonly steps = new Map<string, Step>();
  private readonly startMs: number;
  private stepWidth = 0;

  constructor(
    private readonly run: RunView,
    /** `brief` leaves out what a person who watches the run needn't know. */
    private readonly detail: 'full' | 'brief',
  ) {
    this.startMs = Date.parse(run.createdAt);
    for (const name of ['run', ...Object.keys(run.steps)]) this.makeRoomFor(name);
  }

  makeRoomFor(node: string): void {
    this.stepWidth = Math.max(this.stepWidth, Math.min(node.length, MAX_STEP_WIDTH));
  }

  /** Undefined for bookkeeping. */
  event(view: EventView): Span[] | undefined {
    // The view differs in its time, and in its payloads, which are plain JSON and are only ever glimpsed here.
    const event = { ...view, at: Date.parse(view.at) } as unknown as RunEvent;
    const step = this.steps.get(event.node) ?? { openedAtMs: event.at };
    this.steps.set(event.node, step);
    this.makeRoomFor(event.node);
    const story = this.tell(event, step) ?? storyOf(event);
    if (event.type === 'step-closed') this.steps.delete(event.node);
    const isOfRun = view.node === '' && (this.run.agent === undefined || view.type.startsWith('run-'));
    return story && this.line(view.at, isOfRun ? dim('run') : this.label(view.node), story);
  }

  progress({ at, node, data }: ProgressView): Span[] {
    return this.line(at, this.label(node), [dim(`… ${glimpse(data)}`)]);
  }

  /** What a step was given or what it gave, uncut. */
  payload({ type, at, node, data }: EventView): Span[] | undefined {
    const [verb, value] = type === 'step-opened' ? ['was given', data.input] : ['answered', data.output];
    return value === undefined ? undefined : this.line(at, this.label(node), [`${verb} ${safeJson(value)}`]);
  }

  private label(node: string): Span {
    return bold(node || nameOf(this.run));
  }

  private line(at: string, label: Span, story: Span[]): Span[] {
    const offset = `+${roughly(Date.parse(at) - this.startMs)}`.padStart(OFFSET_WIDTH);
    return [dim(offset), '  ', ...pad(label, this.stepWidth), ...story];
  }

  private tell(event: RunEvent, step: Step): Span[] | undefined {
    const inFull = (...story: Span[]) => (this.detail === 'full' ? story : undefined);
    const until = (dueMs: number): string => roughly(dueMs - event.at);
    const worked = roughly(event.at - (step.beganAtMs ?? step.openedAtMs));
    const by = event.actor ? ` by ${event.actor}` : '';
    const attempt = `attempt ${step.attempt ?? 1}`;

    switch (event.type) {
      case 'run-submitted': {
        const { startAtMs, ttlMs } = event.data;
        if (startAtMs !== undefined) return [`submitted, to start in ${until(startAtMs)}`];
        return inFull(`submitted${by}`, aside(`TTL ${roughly(ttlMs)}`));
      }
      case 'run-closed': {
        const { state, error } = event.data;
        const took = ` ${error ? 'after' : 'in'} ${roughly(event.at - this.startMs)}`;
        return inFull(stateSpan(state), took, error ? `: ${formatFailure(error)}` : '');
      }
      case 'run-revealed':
        return inFull(`revealed${by}: ${event.data.reason}`);
      case 'run-erased':
        return [`erased${by}`];
      case 'run-starved':
        return [yellow('out of budget'), ': no new task starts'];
      case 'step-skipped':
        return [
          dim(`skipped: ${event.data.because === 'when' ? 'its "when" is false' : 'a need was not met'}`),
        ];
      case 'step-closed': {
        const { state, error } = event.data;
        if (step.isEndTold && (!error || this.detail === 'brief')) return undefined;
        const took = ` ${error ? 'after' : 'in'} ${roughly(event.at - step.openedAtMs)}`;
        if (!error || step.isEndTold) return [stateSpan(state), took];
        return [stateSpan(state), took, `: ${error.code === state ? error.message : formatFailure(error)}`];
      }

      case 'task-queued':
        return inFull('queued: the run has as many tasks in flight as it may');
      case 'task-scheduled':
        Object.assign(step, { agent: event.data.agent, attempt: event.data.attempt, isEndTold: false });
        step.beganAtMs = event.at;
        return inFull(`scheduled for ${event.data.agent}`, aside(`attempt ${event.data.attempt}`));
      case 'task-acked': {
        const { instance = 'an unnamed instance', build } = event.data;
        step.beganAtMs = event.at;
        // A path such as `help/hop-2` doesn't say who is at work.
        const who = event.node !== '' && !event.node.endsWith(step.agent ?? '') && step.agent;
        if (this.detail === 'brief') return ['started', aside(who, step.attempt !== 1 && attempt)];
        return [`started on ${instance}`, aside(build && `build ${build}`, `waited ${worked}`)];
      }
      case 'task-checkpointed':
        return inFull(`saved "${event.data.key}"`);
      case 'task-spent':
        return inFull(`used ${formatUsage(event.data.usage) ?? 'nothing'}`);
      case 'task-completed':
        step.isEndTold = true;
        return [green('completed'), ` in ${worked}`, aside(formatUsage(event.data.usage))];
      case 'task-failed':
      case 'task-returned': {
        const { error, retryAtMs } = event.data;
        const isFailed = event.type === 'task-failed';
        step.isEndTold = isFailed && retryAtMs === undefined;
        const what = isFailed ? red(`${attempt} failed`) : yellow('handed back');
        const next = retryAtMs !== undefined && `next try in ${until(retryAtMs)}`;
        return [what, ` after ${worked}: ${formatFailure(error)}`, aside(next)];
      }
      case 'task-canceled':
        return inFull(yellow(`${attempt} canceled`));
      case 'task-handed-off': {
        const { from, to, usage } = event.data;
        step.isEndTold = true;
        return [green(`${from} hands off to ${to}`), ` after ${worked}`, aside(formatUsage(usage))];
      }
      case 'task-suspended': {
        // Those of a verifier are one mask, and no list.
        const keys = glimpse(
          [event.data.requests]
            .flat()
            .map((key) => `"${key}"`)
            .join(', '),
        );
        return [`suspended after ${worked}, to wait for ${keys}`, aside(formatUsage(event.data.usage))];
      }
      case 'task-interrupted':
        return [yellow(`interrupted${by}`), `: ${event.data.error.message}`];
      case 'clock-skew-detected':
        return inFull(yellow(`the clock of ${event.data.agent} is ${roughly(event.data.aheadMs)} ahead`));
      case 'failure-recorded': {
        const {
          fallbackTriggered: fallback,
          affectedAgents: affected,
          boundary,
          boundaryBreach,
        } = event.data;
        const effects = [
          fallback !== null && `fell back to ${fallback.replace(':', ' ')}`,
          affected.length > 0 && `the failure of ${event.data.agent} affects ${affected.join(', ')}`,
          boundaryBreach && boundary !== null && `it crosses the boundary ${boundary}`,
        ].filter(Boolean);
        return effects.length > 0 ? inFull(yellow(effects.join('; '))) : undefined;
      }

      case 'timer-set':
        return [`waits for ${until(event.data.dueAtMs)}`];
      case 'signal-awaited':
        return [yellow(`waits for the signal ${event.data.name}`)];
      case 'signal-received':
        return [`got the signal ${event.data.name}`, aside(glimpse(event.data.body))];
      case 'review-opened': {
        const { reason, message } = event.data;
        return [yellow('needs a person'), reason === 'review' ? '' : `: ${reason}`, aside(message)];
      }
      case 'review-decided': {
        const { verdict, reason, grant } = event.data;
        const granted = formatGrant(grant);
        return [
          `${verdict.replace(/e?$/, 'ed')}${by}`,
          reason ? `: ${reason}` : '',
          aside(granted && `granted ${granted}`),
        ];
      }
      case 'route-chosen': {
        const { name, agent, trial } = event.data;
        return [`the route ${name} draws ${agent}`, aside(trial !== undefined && `trial ${trial}`)];
      }
      case 'shadow-cast':
        return [`${event.data.agent} shadows it in the run ${event.data.run}`];
      case 'child-started':
        return [`started the run ${event.data.run}`];
      case 'child-canceled':
        return inFull(`canceled the run ${event.data.run}: ${event.data.reason}`);

      case 'run-started':
      case 'step-opened':
        step.openedAtMs = event.at;
        return undefined;
      case 'step-advanced':
      case 'task-gathering':
      case 'task-dispatched':
      case 'signal-taken':
      case 'child-reported':
        return undefined;
      default: {
        if (hasStory(event)) return undefined;
        // From a coordinator that is newer than this program. For any other, the compiler asks for words.
        const { type, data } = event satisfies never as EventView;
        return inFull(type, aside(glimpse(data)));
      }
    }
  }
}

/** Such as `Run 3f…: the workflow support`. */
export function headingOf(run: RunView, events?: number): Span[] {
  const kind = run.workflow === undefined ? 'agent' : 'workflow';
  const size = events === undefined ? '' : dim(`, ${count(events, 'event')} since ${run.createdAt}`);
  return ['Run ', bold(run.id), ` of the ${kind} `, bold(nameOf(run)), size];
}
