import { csvLines } from './csv.js';
import type { WorldModel } from './wire.js';

export const DEVIATION_KINDS = [
  'drift',
  'instance-drift',
  'watch',
  'review',
  'takeover',
  'rewind',
  'recall',
  'contract-breach',
  'verification-failed',
] as const;

export const DEVIATION_STATES = ['open', 'corrected'] as const;

/** Of a deviation's cause, reason and correction. */
export const MAX_DEVIATION_TEXT_LENGTH = 500;

export interface DeviationView {
  id: string;
  kind: (typeof DEVIATION_KINDS)[number];
  state: (typeof DEVIATION_STATES)[number];
  agent?: string | undefined;
  worldModel?: WorldModel | undefined;
  /** In Muster's words, which are the same for each repeat. */
  cause: string;
  /** The source or the rule set that it is about. */
  source?: string | undefined;
  /** JSON Pointers to the fields that differed. */
  fields?: string[] | undefined;
  run?: string | undefined;
  /** Where `run` is a child run: the one at the top. */
  rootRun?: string | undefined;
  step?: string | undefined;
  /** What a reviewer said, who found it and did not correct it. */
  reason?: string | undefined;
  /** As far as is known. */
  beganAt: string;
  detectedAt: string;
  owner?: string | undefined;
  correction?: string | undefined;
  correctedAt?: string | undefined;
}

/** Deviations of one kind, agent and cause. */
export interface DeviationGroup extends Pick<DeviationView, 'kind' | 'agent' | 'cause'> {
  id: string;
  count: number;
  open: number;
  firstAt: string;
  lastAt: string;
}

export interface DeviationFilter extends Partial<
  Pick<DeviationView, 'state' | 'kind' | 'agent' | 'run' | 'owner' | 'source'>
> {
  /** In any case, within the cause, the reason, the correction, the step or a field. */
  text?: string | undefined;
  /** A time, or a duration before now. */
  since?: string | undefined;
}

const COLUMNS = [
  'id',
  'kind',
  'state',
  'agent',
  'worldModel',
  'cause',
  'source',
  'fields',
  'run',
  'rootRun',
  'step',
  'reason',
  'beganAt',
  'detectedAt',
  'owner',
  'correction',
  'correctedAt',
] as const satisfies (keyof DeviationView)[];

export const csvLinesOf = (deviations: DeviationView[]): string[] => csvLines(COLUMNS, deviations);
