import type { AttemptView, EventView, WaitReason } from './run.js';
import type { RunState, StepState } from './states.js';

/** What it takes to draw a run: its steps, one step in full, and who asked whom for what. */

export type StepMark = 'drift' | 'watch' | 'retried' | 'kept' | 'supplied' | 'changed' | 'redone';

export interface OutlineStep {
  /** The one step of a run of one agent has the agent's name. */
  path: string;
  /** The path of the step around it. Absent for the workflow's own steps. */
  parent?: string | undefined;
  /** Such as `task`, `vote` or `forEach`. */
  kind: string;
  state: StepState;
  /** Once it has opened: its id in events and in other readings. */
  action?: string | undefined;
  agent?: string | undefined;
  /** For a step that only holds others: up to ten of the agents that it can call. */
  agents?: string[] | undefined;
  /** The workflow that it starts as a child run, and that run once it has. */
  workflow?: string | undefined;
  childRun?: string | undefined;
  /** The paths of the steps that it waits for. */
  needs?: string[] | undefined;
  /** It has a `when`. */
  conditional?: true | undefined;
  /** For a `forEach`: how many it has, begun or not. */
  items?: number | undefined;
  /** Once it has closed. */
  durationMs?: number | undefined;
  errorCode?: string | undefined;
  marks?: StepMark[] | undefined;
  wait?: { reason: WaitReason; detail: string; since: string } | undefined;
  /** The id of the review that it has open. */
  review?: string | undefined;
}

export interface RunOutline {
  run: string;
  state: RunState;
  /** Of the last event that was read. Follow the run's events from there to hear of changes. */
  seq: number;
  /** Each comes after the step around it. Those that have yet to open are `pending`. */
  steps: OutlineStep[];
  /** For a failed run: the path of the innermost step whose error it failed with. */
  cause?: string | undefined;
}

/** A step within another, with the events that opened and closed it. */
export interface StepPart {
  path: string;
  opening: EventView;
  closing?: EventView | undefined;
  handedOffTo?: string | undefined;
}

export interface StepDetail {
  run: string;
  path: string;
  /** Oldest first. There are none until the step opens. */
  events: EventView[];
  attempts: AttemptView[];
  /** The steps directly within it, in the order in which they opened. None for a `forEach`. */
  parts: StepPart[];
  /** There were more events, attempts or parts than a detail holds, and it has the latest. */
  cut: boolean;
}

export interface SequenceMessage {
  /** Of its event. */
  seq: number;
  at: string;
  /** The step that it is about. Absent for the run itself. */
  path?: string | undefined;
  kind: 'request' | 'answer' | 'failure' | 'note';
  /** An agent, `Muster`, `People` or `workflow NAME`. */
  from: string;
  /** A note has none. */
  to?: string | undefined;
  text: string;
}

export interface RunSequence {
  run: string;
  items: SequenceMessage[];
}
