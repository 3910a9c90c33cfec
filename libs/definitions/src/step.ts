import type { Json } from '#contracts';
import type { AttemptOptions } from './definition.js';

/** JSON whose strings may hold `${{ }}` expressions. */
export type Template = Json;

/**
 * A compiled step. Options wrap the step that they stand on, from the outside in:
 * `forEach`, then `critical`, then `fallback` or `onFailure: escalate`, then `verify`, then the step itself.
 */
export type Step =
  | TaskStep
  | TimerStep
  | SignalStep
  | ReviewStep
  | ChildStep
  | ScriptStep
  | GraphStep
  | ForEachStep
  | LoopStep
  | RecoverStep
  | CompensationStep
  | VoteStep
  | VerifyStep
  | CrewStep
  | CycleStep
  | RoundStep
  | RouteStep
  | CriticalStep;

/** The id of a step that was made up while its run was open, such as a subtask. */
export const UNPLANNED = -1;

interface Common {
  /** Unique within its workflow. Events name a step by it, and spell out one that is `UNPLANNED`. */
  id: number;
  /** The name that the user gave the step. Wrappers and what they wrap share it. */
  name: string;
  /** Evaluated when the step opens. Without it, a step gets what its parent passes, or else the run's input. */
  input?: Template;
  ttlMs?: number;
  /** Undoes this step, if it completed and the run then fails. Its expressions also see `output`. */
  compensate?: Step;
}

export interface TaskStep extends Common, AttemptOptions {
  kind: 'task';
  agent: string;
  /** A reference such as `ticket.triage@1`. Without one, the agent's only contract holds, if it has just one. */
  contract?: string;
  priority?: number;
  /** Gives a string. */
  fairnessKey?: Template;
  /** Each gives a string. */
  thread?: Template;
  affinity?: Template;
}

/** Its input gives the duration, such as `1h`. */
export interface TimerStep extends Common {
  kind: 'timer';
}

export interface SignalStep extends Common {
  kind: 'signal';
  signal: string;
}

/** Its input is the `actual` that the person sees. */
export interface ReviewStep extends Common {
  kind: 'review';
  expected?: Template;
  /** Names of principals, or `role:NAME`. Absent means any reviewer. */
  assignees?: string[];
  /** How many different people must approve. Absent means one. */
  quorum?: number;
  remindMs?: number;
}

export interface ChildStep extends Common {
  kind: 'child';
  workflow: string;
}

/** Its input is its output. Also a fixed `fallback: { value }`. */
export interface ScriptStep extends Common {
  kind: 'script';
}

export interface GraphMember {
  step: Step;
  /** Siblings only: those that it lists, and those that its expressions name, at any depth. */
  needs?: string[];
  when?: Template;
  /** Absent means all. */
  join?: 'any' | 'settled';
  /** `onFailure: continue`. */
  mayFail?: true;
  /** Once its result has expired, a person is asked, and it is not redone. */
  onExpiry?: 'escalate';
}

export interface GraphStep extends Common {
  kind: 'graph';
  /** In the order of the file. */
  members: GraphMember[];
  output?: Template;
  /** On a workflow's root, when any step within has `compensate`. */
  compensation?: CompensationStep;
}

/** Its input is the list. The body's expressions see `item` and `index`. */
export interface ForEachStep extends Common {
  kind: 'forEach';
  body: Step;
  concurrency?: number;
  minSuccess?: number;
}

/** The body's expressions see `previous` and `pass`. `until` sees those, the body's steps and `output`. */
export interface LoopStep extends Common {
  kind: 'loop';
  body: GraphStep;
  until: Template;
  max: number;
}

/**
 * Holds the `input` and `compensate` of the step that it wraps, and passes the input on to each of the three.
 * The fallback's expressions see `error`.
 */
export interface RecoverStep extends Common {
  kind: 'recover';
  body: Step;
  fallback?: Step;
  escalation?: ReviewStep;
}

export interface CompensationStep extends Common {
  kind: 'compensation';
}

/** Each voter gets the step's input, and has the vote's deadline as its TTL. */
export interface VoteStep extends Common {
  kind: 'vote';
  voters: TaskStep[];
  /** The share of all voters that a decision needs. Absent means more than half. */
  majority?: number;
  /** The path of the field that holds the vote. Absent means the whole output. */
  by?: string[];
  /** By voter, the vote with which it blocks any decision. */
  vetoes?: Record<string, Json>;
  tieBreaker?: string;
}

/** Holds the `input` of the step that it wraps. `artefact` and the checks see that step's `output`. */
export interface VerifyStep extends Common {
  kind: 'verify';
  body: Step;
  verifiers: TaskStep[];
  objective: Template;
  artefact: Template;
  /** The author never sees a check, only the hint of one that failed. */
  checks?: { check: Template; hint?: string }[];
  minScore: number;
  /** How many times the author may try, the first included. */
  maxRounds: number;
}

/** `exit` and `returnWhen` see `output`, `agent` and `to`. */
export interface CrewStep extends Common {
  kind: 'crew';
  members: { step: TaskStep; description?: string; returnWhen?: Template }[];
  root: string;
  maxHops?: number;
  exit?: Template;
  returnWhen?: Template;
  /** Gives an object, with any of `instructions`, `knowledge` and `tools`. */
  shared?: Template;
}

export interface CycleStep extends Common {
  kind: 'cycle';
  planner: TaskStep;
  round: RoundStep;
  escalation: ReviewStep;
  maxRounds?: number;
  maxTokens?: number;
}

/** Carries out one plan of a cycle, which is its input. */
export interface RoundStep extends Common {
  kind: 'round';
  roster: TaskStep[];
}

/** A task for whichever agent serves the contract when it opens. */
export interface RouteStep extends Common {
  kind: 'route';
  contract: string;
  options: Partial<TaskStep>;
}

/** Holds the `input` and `compensate` of the step that it wraps. */
export interface CriticalStep extends Common {
  kind: 'critical';
  approval: ReviewStep;
  body: Step;
}

/** Those among whom a step chooses. */
export function rosterOf(step: Step): TaskStep[] {
  if (step.kind === 'crew') return step.members.map((member) => member.step);
  if (step.kind === 'vote') return step.voters;
  return step.kind === 'round' ? step.roster : [];
}

export function partsOf(step: Step): (Step | undefined)[] {
  switch (step.kind) {
    case 'graph':
      return [...step.members.map((member) => member.step), step.compensation];
    case 'forEach':
    case 'loop':
      return [step.body];
    case 'recover':
      return [step.body, step.fallback, step.escalation];
    case 'critical':
      return [step.approval, step.body];
    case 'verify':
      return [step.body, ...step.verifiers];
    case 'cycle':
      return [step.planner, step.round, step.escalation];
    default:
      return rosterOf(step);
  }
}

/** The step and all steps within it, compensations included. */
export function stepsWithin(step: Step): Step[] {
  return [step, ...[...partsOf(step), step.compensate].flatMap((part) => (part ? stepsWithin(part) : []))];
}

/** Whether it is a review that not just any one reviewer can let pass. */
export const isGuarded = (step: Step): boolean =>
  step.kind === 'review' && (step.assignees ?? step.quorum) !== undefined;

/** Whether an agent has any part in it. */
export const doesWork = (step: Step): boolean =>
  stepsWithin(step).some(({ kind }) => kind === 'task' || kind === 'route' || kind === 'child');
