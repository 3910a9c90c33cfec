import type { ApplyResult } from './definitions.js';
import type { Json, JsonObject } from './json.js';
import type { Usage } from './wire.js';

export const PLAYBOOK_FORMAT = 'muster-playbook/1';

/** A workflow, frozen for use in another deployment. */
export interface Playbook {
  format: typeof PLAYBOOK_FORMAT;
  workflow: string;
  /** Its contracts, its child workflows and itself, as documents that can be applied. */
  documents: JsonObject[];
  /** What the target must have agents for. They are never applied. */
  agents: { name: string; description?: string | undefined; serves?: string[] | undefined }[];
  /** Of all the above. */
  hash: string;
}

export interface ImportRequest {
  playbook: Json;
  /** The hash that it must have, as known from elsewhere than the file. */
  hash?: string | undefined;
  /** Definitions that are applied with it, such as the target's own agents. */
  files?: { file: string; text: string }[] | undefined;
}

export type Imported = ApplyResult & Pick<Playbook, 'workflow' | 'hash'>;

export const VALIDATION_STAGES = ['termination', 'protocol', 'success', 'cost'] as const;
export type ValidationStage = (typeof VALIDATION_STAGES)[number];

export const MAX_CASES = 200;

export interface ValidationCase {
  name?: string | undefined;
  input: Json;
  /** What the output must hold. An object in the output may have more keys. Without it, any output is right. */
  expect?: Json | undefined;
}

export interface ValidationRequest {
  workflow: string;
  cases: ValidationCase[];
  /** For each case. By default 5 minutes. */
  timeout?: string | undefined;
  /** The share of cases that must be right. By default all. */
  minSuccess?: number | undefined;
  /** For each case. */
  maxCostUsd?: number | undefined;
  maxTokens?: number | undefined;
  /** An agent that is given the same cases alone. */
  against?: string | undefined;
  /** From the answer to an earlier request that was the same in all else. */
  resume?: string | undefined;
}

export interface ValidationProgress {
  state: 'running';
  resume: string;
  done: number;
  total: number;
  /** Runs that wait for a person. */
  waiting: string[];
}

export interface ValidationFinding {
  case: string;
  run: string;
  message: string;
  /** By `seq`, in that run. */
  events?: number[] | undefined;
}

export interface StageResult {
  stage: ValidationStage;
  state: 'passed' | 'failed' | 'skipped';
  findings: ValidationFinding[];
}

/** How the workflow, or the agent against it, did over all cases. */
export interface Showing {
  successes: number;
  usage: Required<Usage>;
  meanDurationMs: number;
}

export interface AgentComparison extends Showing {
  agent: string;
  /** The cases that only one of the two got right. */
  onlyWorkflow: number;
  onlyAgent: number;
  /** McNemar's exact test, two-sided. */
  p: number;
  /** About the workflow. */
  finding: 'better' | 'worse' | 'no-difference-shown' | 'too-little-data';
  /** The workflow's cost over the agent's: in dollars if both report them, or else in tokens. */
  costRatio?: number | undefined;
}

export interface ValidationReport extends Showing {
  state: 'passed' | 'failed';
  workflow: string;
  cases: number;
  stages: StageResult[];
  against?: AgentComparison | undefined;
}

/** A workflow's latest validation, and whether it still holds. */
export interface ValidationView extends Pick<ValidationReport, 'workflow' | 'cases' | 'successes'> {
  state: 'passed' | 'failed' | 'void';
  failedStage?: ValidationStage | undefined;
  /** What voided it, such as `Agent triage`. */
  changed?: string[] | undefined;
  at: string;
  by?: string | undefined;
}
