import type { AgentView } from './fleet.js';
import type { AttemptView, EventView, RunView, StaleRun } from './run.js';
import type { DeviationView } from './deviation.js';
import type { Difference } from './difference.js';
import type { Json } from './json.js';
import type { FreezeScope } from './states.js';

export interface FreezeRequest {
  reason: string;
  /** Then a frozen run fails, and for an agent or the namespace a person is asked. @default '72h' */
  ttl?: string | undefined;
  /** Stops running attempts too, at no cost. Otherwise they finish, and their results are held. */
  interrupt?: boolean | undefined;
}

export interface FreezeView {
  /** Rises within a namespace. Its evidence has the same. */
  id: number;
  scope: FreezeScope;
  /** A run's id, or an agent's name. */
  target?: string | undefined;
  reason: string;
  by?: string | undefined;
  since: string;
  expiresAt: string;
  interrupt: boolean;
}

/** The answer to a freeze or a resume: what it was about, with every freeze that now holds it or a task of it. */
export type WithFreezes<View> = View & { freezes: FreezeView[] };

export const TAKEOVER_ACTIONS = ['supply', 'edit', 'reassign', 'skip', 'retry'] as const;

export interface TakeoverRequest {
  /** A step's name, or its path as the trace has it. */
  step: string;
  action: (typeof TAKEOVER_ACTIONS)[number];
  /** With `supply`. */
  output?: Json;
  /** With `edit`. */
  input?: Json;
  /** With `reassign`. */
  agent?: string;
}

export interface ChangeView extends Pick<TakeoverRequest, 'step' | 'action' | 'agent'> {
  /** What the person gave. */
  expected?: Json;
  /** What that takes the place of: the input, or the result that was held. */
  actual?: Json;
  differences: Difference[];
  /** Some of either value is masked, and `differences` says nothing about that part. */
  masked?: true | undefined;
}

export interface Comparison {
  run: string;
  /** Oldest first. */
  changes: ChangeView[];
}

/** What people have done to a run, and what they can do next. Reading it records nothing. */
export interface RunControls {
  /** All that hold the run or a task of it. */
  freezes: FreezeView[];
  /** The latest that has held it, which may have ended. Its evidence has the same id. */
  lastFreeze?: number | undefined;
  /** While one is open. */
  takeover?: { changes: Pick<ChangeView, 'step' | 'action'>[]; compared: boolean } | undefined;
  /** The first 100 waits for a signal. */
  signals: { step: string; name: string }[];
  rewindOf?: { run: string; step: string } | undefined;
  rewoundAs?: string | undefined;
  /** Of the step that was asked about. */
  step?: StepControls | undefined;
}

export interface StepControls {
  /** What a takeover can do to it, once the run is frozen. A change can still be refused for its value or its maker. */
  actions: TakeoverRequest['action'][];
  /** Those that it can be reassigned to. */
  agents: string[];
  /** Only a step that has opened can be rewound to. */
  opened: boolean;
  /** The signal that it waits for. */
  signal?: string | undefined;
  /** Of its open task. */
  input?: Json | undefined;
  /** Its result, or the one that a freeze holds. */
  output?: Json | undefined;
}

export const EVIDENCE_FORMAT = 'muster-evidence/1';

/** Stands in evidence for a value that is too large. Its size and hash are those of its canonical JSON. */
export interface CutValue {
  $cut: { bytes: number; sha256: string; start: string };
}

/** One task: what its agent was given, and what came back. */
export interface Exchange extends Pick<
  AttemptView,
  'outcome' | 'error' | 'declaration' | 'instance' | 'build'
> {
  path: string;
  agent: string;
  attempt: number;
  at: string;
  input?: Json | CutValue | undefined;
  output?: Json | CutValue | undefined;
  worldModel?: Json | CutValue | undefined;
}

export interface RunEvidence {
  run: RunView;
  /** The last event that came before the freeze. */
  seq: number;
  waits: StaleRun['waits'];
  /** The last three of each step and agent, oldest first. */
  rounds: Exchange[];
  /** The run's deviation log: its drifts, breaches, takeovers, and reviews that were not simply approved. */
  deviations: EventView[];
  /** What each agent last declared with a result in this run. */
  worldModels: Record<string, Json | CutValue>;
}

export interface Evidence {
  format: typeof EVIDENCE_FORMAT;
  namespace: string;
  freeze: FreezeView;
  /** The freeze's clock stamp. No later event of any run is taken into account. */
  asOf: string;
  sealedAt: string;
  /** Instances, and the world models that they announced, are as of `sealedAt`. */
  agents: Pick<AgentView, 'name' | 'instances'>[];
  runs: RunEvidence[];
  /** Of these runs and agents, as they stood at the freeze. */
  deviations: DeviationView[];
  /** What was left out, and why. Empty if nothing was. */
  cuts: string[];
}

export interface SealedEvidence extends Evidence {
  /** Both in hex. */
  seal: { algorithm: 'Ed25519'; publicKey: string; signature: string };
}

export interface EvidenceSummary extends FreezeView {
  endedAt?: string | undefined;
  /** Absent for the moment that sealing takes. */
  sealedAt?: string | undefined;
}

export interface EvidenceKey extends Omit<SealedEvidence['seal'], 'signature'> {
  /** `setting` is MUSTER_EVIDENCE_KEY. A `namespace`'s own key is kept in Redis. */
  source: 'setting' | 'namespace';
}
