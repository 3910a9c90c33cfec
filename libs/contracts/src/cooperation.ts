import type { Failure } from './errors.js';
import type { Json } from './json.js';
import type { ClosedState } from './states.js';

/** What a subtask is for, and its bounds. All of it must be stated, though the lists may be empty. */
export interface Brief {
  objective: string;
  /** In words, or a JSON Schema, against which the answer is then checked. */
  outputFormat: string | Record<string, Json>;
  tools: string[];
  sources: string[];
  /** What the subtask must leave alone. */
  boundaries: string[];
  /** How many tool calls it may make. Muster counts its requests and calls against it. */
  callBudget: number;
  /** A longer answer fails the subtask. */
  maxAnswerBytes?: number;
}

export interface Delegation extends Brief {
  /** One of the delegating agent's roster. */
  agent: string;
  /** @default null */
  input?: Json;
  /** Subtasks that name one thread share the agent's history, within this run. */
  thread?: string;
  affinity?: string;
  ttl?: string;
  /** Passes on only these of the task's own grants. */
  grants?: string[];
}

/** What a task can suspend itself for. */
export type TaskRequest =
  | ({ type: 'delegate' } & Delegation)
  /** Of the agent's advisor. */
  | { type: 'consult'; question: Json }
  /** Of a person. */
  | { type: 'ask'; question: Json; ttl?: string }
  /** A grant that the task lacks, which a person can give. The run is `auth-required` meanwhile. */
  | { type: 'authorize'; grant: string; reason?: string; ttl?: string }
  /** Exactly one of `for` and `signal`. */
  | { type: 'wait'; for?: string; signal?: string; ttl?: string };

/** How a request ended. */
export type Answer<Output = Json> =
  | { state: 'completed'; output: Output; error?: undefined }
  | { state: Exclude<ClosedState, 'completed'>; error: Failure; output?: undefined };

export interface Colleague {
  name: string;
  description?: string;
}

/** What each member of a crew is told. */
export interface CrewBriefing {
  members: Colleague[];
  root: string;
  /** The step's input. */
  goal: Json;
  /** Those who have had control so far, the first first. */
  path: string[];
  hopsLeft: number;
  instructions?: Json;
  knowledge?: Json;
  tools?: Json;
}

/** Why the agent's last answer did not count. */
export interface Feedback extends Failure {
  /** The answer itself. */
  output?: Json;
  /** From verifiers: the lowest score. */
  score?: number;
  /** What to mend, one point each. */
  hints?: string[];
}
