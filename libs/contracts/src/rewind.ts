import type { RunSummary } from './run.js';
import type { Difference } from './difference.js';
import type { Failure } from './errors.js';
import type { Json } from './json.js';
import type { Declaration, Usage, WorldModel } from './wire.js';

export interface RewindRequest {
  /** A step's name or path. A path can go on into a child run, as in `onboard/approve`. Or else `event`. */
  step?: string;
  /** The `seq` of an event, for the step that it is about. */
  event?: number;
  /** Stands for the step's output. Without it, the step is done again. */
  output?: Json;
  /** Required, but for a dry run. */
  reason?: string;
  /** Lets critical steps be done a second time. */
  consent?: boolean;
  dryRun?: boolean;
}

/** What a rewind would do. Steps that the old run never reached run too, and are in neither list. */
export interface RewindPreview {
  run: string;
  /** Tasks, reviews, waits and child runs that would be done again, with what they used before. */
  again: { path: string; agent?: string | undefined; usage: Required<Usage> }[];
  /** Those whose results would be kept. */
  kept: string[];
  /** Critical steps that have begun once, and would be done a second time. */
  criticalSteps: string[];
  costBefore: Required<Usage>;
  saving: Required<Usage>;
  /** The run is still open, and would be canceled. */
  cancels: boolean;
}

export interface RecallRequest {
  source: string;
  version: string;
  /** Without it, the runs are only listed. */
  rewind?: boolean;
  reason?: string;
  consent?: boolean;
  after?: string;
}

export interface RecalledRun extends RunSummary {
  /** The tasks that relied on the version, in child runs too. */
  steps: string[];
  rewoundAs?: string;
  /** Why it could not be rewound. */
  refusal?: Failure;
}

/** One result of an agent's, with what it rested on. */
export interface Snapshot {
  path: string;
  agent: string;
  at: string;
  input: Json;
  output?: Json | undefined;
  /** From the input, as `expected`, to the output. */
  differences?: Difference[] | undefined;
  worldModel?: WorldModel | undefined;
  declaration?: Declaration | undefined;
  /** False for a result that was stale, or whose step has been done again. */
  counts: boolean;
  /** The run in which it was first given, if not in this one. */
  keptFrom?: string | undefined;
}
