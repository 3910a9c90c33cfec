import type { Arms, Observation } from './arms.js';

/** Says how a task of a trial stands: begun, observed, or ended in a way that says nothing of its agent. */
export interface NoteSample {
  type: 'note-sample';
  id: string;
  agent: string;
  result: Observation | 'void' | undefined;
}

/** The engine knows no statistics, so the coordinator audits, and says which version of the family it saw. */
export interface Promote {
  type: 'promote';
  trial: number;
  audit: { version: number; promotable: boolean; verdict: string };
  override?: boolean | undefined;
  reason?: string | undefined;
}

export type TrialCommand =
  | { type: 'conclude-trial'; trial: number; arms: Arms }
  | Promote
  | { type: 'begin-family'; reason: string | undefined };
