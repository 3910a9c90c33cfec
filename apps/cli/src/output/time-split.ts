import { PHASE_KINDS, type TimeSplit } from '#contracts';
import { roughly } from './format.js';
import type { Columns } from './table.js';

/** One for each kind of phase. `printTable` leaves out those on which no time was spent. */
export const SPLIT_COLUMNS: Columns<{ split: TimeSplit }> = Object.fromEntries(
  PHASE_KINDS.map((kind) => [
    kind === 'childRun' ? 'child run' : kind,
    ({ split }: { split: TimeSplit }) => (split[`${kind}Ms`] > 0 ? roughly(split[`${kind}Ms`]) : undefined),
  ]),
);

/** The largest first: `agent 1.2s, gate 300ms`. */
export const formatSplit = (split: TimeSplit): string =>
  PHASE_KINDS.filter((kind) => split[`${kind}Ms`] > 0)
    .sort((one, other) => split[`${other}Ms`] - split[`${one}Ms`])
    .map((kind) => `${kind} ${roughly(split[`${kind}Ms`])}`)
    .join(', ');
