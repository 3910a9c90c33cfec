import type { Difference } from './difference.js';
import type { Json } from './json.js';
import type { Budget } from './run.js';
import type { Declaration, WorldModel } from './wire.js';

export interface ReviewView {
  /** It names the value too: a correction that awaits more approvals gives the review a new one. */
  id: string;
  run: string;
  /** The run's. */
  workflow?: string;
  step: string;
  node: string;
  /** `review`, `critical`, `question`, `interrupted`, `auth-required`, or for an escalation the code of the error. */
  reason: string;
  /** For an escalation: the error's message. */
  message?: string;
  expected?: Json;
  /** What an approval lets pass. */
  actual: Json;
  /** What `actual` was before a person corrected it. */
  original?: Json;
  /** Between `expected` and `actual`, as they are shown here. */
  differences?: Difference[];
  /** Absent means any reviewer. */
  assignees?: string[];
  quorum: number;
  /** Of `actual`, oldest first. */
  approvals: Approval[];
  /** Nearest first. */
  evidence: ReviewEvidence[];
  /** Present if there may be more evidence than is listed. */
  evidenceCut?: true;
  openedAt: string;
  expiresAt: string;
}

export interface Approval {
  by: string;
  at: string;
  verdict: 'approve' | 'correct';
  reason?: string;
}

/** A result that a review's value was made from. */
export interface ReviewEvidence {
  path: string;
  agent?: string;
  /** Where the result was made, if in a child run or in the run that this one rewinds. */
  run?: string;
  worldModel?: WorldModel;
  declaration?: Declaration;
  receipt?: { sent: string; received?: string };
  drifts?: { name: string; believed: string; current: string }[];
  /** How far ahead its agent's clock was. */
  skewMs?: number;
}

export interface ReviewDecision {
  verdict: 'approve' | 'reject' | 'correct';
  output?: Json;
  reason?: string;
  /** With an approval of an escalation. By default, as much again as there was at first. */
  grant?: Grant;
}

/** How much more a cycle or a run may use. */
export interface Grant extends Budget {
  rounds?: number;
}
