import type { Authority } from './authority.js';
import type { Failure } from './errors.js';
import type { Json, JsonObject } from './json.js';
import type { StepState } from './states.js';
import type { ActionPlace } from './trace-context.js';
import type { Usage } from './wire.js';

/** What is read from traces: where the time went, why a result is what it is, and who works with whom. */

/** What a step can spend its time on. docs/timing.md says what counts as each. */
export const PHASE_KINDS = [
  'dependency',
  'gate',
  'broker',
  'agent',
  'unclaimed',
  'backoff',
  'person',
  'wait',
  'frozen',
  'childRun',
] as const;
export type PhaseKind = (typeof PHASE_KINDS)[number];

export type TimeSplit = Record<`${PhaseKind}Ms`, number>;

/** Its times count from the submission of the run that is read. */
export interface Phase {
  kind: PhaseKind;
  fromMs: number;
  toMs: number;
}

export interface Prerequisite {
  action: string;
  path: string;
  /** Absent if the step did not wait for it, as one that is skipped needn't. */
  satisfiedAt?: string | undefined;
}

/** What names a step in every reading. */
export interface StepPlace extends ActionPlace {
  run: string;
  /** Empty for the run itself. */
  path: string;
  /** Such as `task`, `vote` or `forEach`. */
  kind: string;
  agent?: string | undefined;
  state: StepState;
  openedAt: string;
  closedAt?: string | undefined;
}

export interface StepTiming extends StepPlace {
  childRun?: string | undefined;
  prerequisites: Prerequisite[];
  /** In order. A step that only holds others has none but its wait to open. */
  phases: Phase[];
  split: TimeSplit;
}

export interface CriticalPhase extends Phase {
  run: string;
  action: string;
  /** Within a child run, it begins with the path of the step that started that run. */
  path: string;
  /** The path without its items, rounds and wrappers: the same in every run of the workflow. */
  step: string;
  agent?: string | undefined;
}

export interface RunTiming {
  run: string;
  createdAt: string;
  /** So far, if it is open. */
  durationMs: number;
  steps: StepTiming[];
  /** What the run was waiting for at each moment. The phases add up to its duration. */
  criticalPath: CriticalPhase[];
  /** Of the critical path. */
  split: TimeSplit;
}

export interface Bottleneck {
  step: string;
  agents: string[];
  /** The runs on whose critical path it lay, and its time there in each. */
  runs: number;
  medianMs: number;
  p95Ms: number;
  /** Of all the runs' time, from 0 to 1. */
  share: number;
  /** Summed over the runs. */
  split: TimeSplit;
}

export interface Bottlenecks {
  workflow: string;
  /** How many closed runs were read. */
  runs: number;
  medianMs: number;
  p95Ms: number;
  /** The largest share first. */
  items: Bottleneck[];
}

export interface WorkflowSample {
  /**
   * How many of the latest closed runs to read.
   * @default 100, at most 1,000
   */
  limit?: number | undefined;
}

/** How one step bears on another. docs/explain.md has the table. */
export type Relation = 'input' | 'after' | 'part' | 'child-run' | 'kept-from' | 'asked-by';

export interface ExplainedStep extends StepPlace {
  /** How many causes lie between it and the step that is explained. */
  distance: number;
  /** Absent where no agent and no person did: for a script, a wait, or a step that only holds others. */
  decidedBy?: { kind: 'agent' | 'vote' | 'person'; names: string[] } | undefined;
  input?: Json | undefined;
  output?: Json | undefined;
  error?: Failure | undefined;
  /** Of a task's last attempt. */
  attempt?: number | undefined;
  contract?: string | undefined;
  instance?: string | undefined;
  build?: string | undefined;
  authority?: Authority | undefined;
  usage?: Usage | undefined;
  handedOffTo?: string | undefined;
  worldModel?: Json | undefined;
  declaration?: Json | undefined;
  confidence?: number | undefined;
  vote?: { votes: Json; decision?: Json; requiredMajority: number; achievedMajority: number } | undefined;
  verdicts?: { agent: string; round: number; score: number; pass: boolean }[] | undefined;
  review?: { why?: string; verdict?: string; by: string[]; reason?: string } | undefined;
  /** What people did to it, in a takeover or a rewind. */
  changes?: { action: string; by?: string; at: string; reason?: string }[] | undefined;
  /** The earlier run that really did the work. */
  keptFrom?: string | undefined;
  causes: { action: string; relation: Relation }[];
}

export interface Explanation {
  run: string;
  step: string;
  /** The step itself, and then its causes, nearest first. */
  items: ExplainedStep[];
  /** There were more causes than an explanation holds. */
  cut: boolean;
  /** Runs that hold causes, and are no longer kept. */
  missingRuns: string[];
}

export interface Handoff {
  from: string;
  to: string;
  /** `result`: the one's output was in the other's input. */
  kind: 'handoff' | 'delegation' | 'result';
  count: number;
}

export interface HandoffMap {
  runs: number;
  /** The most frequent first. */
  items: Handoff[];
}

export const DIAGRAMS = ['sequence', 'graph', 'handoffs'] as const;
export type Diagram = (typeof DIAGRAMS)[number];

/** Until the operator names one. */
export const DEFAULT_XAPI_BASE = 'http://localhost/muster/xapi';

/** The part of xAPI 1.0.3 that Muster writes. */
export interface XapiStatement {
  id: string;
  timestamp: string;
  version: '1.0.3';
  actor: JsonObject;
  verb: { id: string; display: Record<string, string> };
  object: JsonObject;
  result?: { success: boolean; duration?: string; extensions: JsonObject };
  context: { registration: string; platform: string; contextActivities: JsonObject; extensions: JsonObject };
}
