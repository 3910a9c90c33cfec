import { POLICY_LOG, TRIAL_PREFIX } from '../logs.js';
import { commanding, type Event, type FactsOf, type Machine, misdirected, stamped } from '../machine.js';
import { type Arms, EMPTY_ARM, type Observation, type Side, withObservation } from './arms.js';
import type { NoteSample } from './commands.js';
import { type Trial, trialNumbered } from './trials.js';

const RESTATE_AFTER_EVENTS = 2000;

/** Voided tasks take no place, so only this bounds the ids that are kept. Past it, a trial takes no more tasks. */
const MAX_VOIDED = 50_000;

/** The tasks of one trial. A task takes its place as it begins, or the slow ones would find the sample full. */
export interface Sample {
  readonly trial: number;
  seq: number;
  restatedSeq: number;
  arms: Arms;
  voided: number;
  /** Tasks that have a place and no result yet. */
  pending: Record<Side, Set<string>>;
  settled: Set<string>;
  isClosed: boolean;
}

type Stored = Pick<Sample, 'arms' | 'voided' | 'isClosed'> & Record<Side | 'settled', string[]>;

export type SampleFact = FactsOf<{
  'task-enrolled': { id: string; side: Side };
  'task-observed': { id: string; side: Side; observation: Observation };
  /** Its place is free again. */
  'task-voided': { id: string; side: Side };
  'sample-closed': { isFull: boolean };
  'sample-restated': Stored;
}>;

/** A run tells of each task as it begins and as it ends. Either telling can come late, or twice. */
export const sampleMachine: Machine<Sample, SampleFact> = {
  empty: (log) => ({
    trial: Number(log.slice(TRIAL_PREFIX.length)),
    seq: 0,
    restatedSeq: 0,
    arms: { baseline: EMPTY_ARM, candidate: EMPTY_ARM },
    voided: 0,
    pending: { baseline: new Set(), candidate: new Set() },
    settled: new Set(),
    isClosed: false,
  }),

  decide(sample, command, context) {
    if (command.type !== 'note-sample' && command.type !== 'tick') return misdirected(command, 'a trial');
    if (sample.isClosed) return { events: [] };
    const trial = trialNumbered(context.policy.trials, sample.trial);
    const noted =
      trial?.state === 'running' && (command.type === 'tick' ? [] : noting(sample, trial, command));
    return { events: stamped(noted || [closing(false)], sample.seq, context) };
  },

  evolve,

  effects: (_sample, { type, data }) =>
    type === 'sample-closed' && data.isFull ? [{ type: 'send', key: 'conclude:0' }] : [],

  render: ({ trial, arms }) => commanding(POLICY_LOG, { type: 'conclude-trial', trial, arms }),

  snapshot: ({ arms, voided, isClosed, pending, settled }) => ({
    type: 'sample-restated',
    data: {
      arms,
      voided,
      isClosed,
      baseline: [...pending.baseline],
      candidate: [...pending.candidate],
      settled: [...settled],
    },
  }),

  wantsSnapshot: ({ isClosed, seq, restatedSeq }) => isClosed || seq - restatedSeq >= RESTATE_AFTER_EVENTS,
};

const closing = (isFull: boolean): SampleFact => ({ type: 'sample-closed', data: { isFull } });

function noting(
  { arms, voided, pending, settled }: Sample,
  trial: Trial,
  { id, agent, result }: NoteSample,
): SampleFact[] {
  const side = agent === trial.baseline ? 'baseline' : 'candidate';
  const hasPlace = pending[side].has(id);
  const hasRoom = arms[side].trials + pending[side].size < trial.sampleSize && voided < MAX_VOIDED;
  if (settled.has(id) || !(hasPlace || hasRoom)) return [];
  if (result === undefined) return hasPlace ? [] : [{ type: 'task-enrolled', data: { id, side } }];
  if (result === 'void') return [{ type: 'task-voided', data: { id, side } }];
  const isLast = arms.baseline.trials + arms.candidate.trials + 1 === 2 * trial.sampleSize;
  return [
    { type: 'task-observed', data: { id, side, observation: result } },
    ...(isLast ? [closing(true)] : []),
  ];
}

function evolve(sample: Sample, { type, data, seq }: Event<SampleFact>): Sample {
  sample.seq = seq;
  switch (type) {
    case 'task-enrolled':
      sample.pending[data.side].add(data.id);
      return sample;
    case 'task-observed':
    case 'task-voided': {
      const { id, side } = data;
      sample.pending[side].delete(id);
      sample.settled.add(id);
      if (type === 'task-voided') sample.voided += 1;
      else sample.arms = { ...sample.arms, [side]: withObservation(sample.arms[side], data.observation) };
      return sample;
    }
    case 'sample-closed':
      for (const ids of [sample.settled, ...Object.values(sample.pending)]) ids.clear();
      sample.isClosed = true;
      return sample;
    case 'sample-restated': {
      const { baseline, candidate, settled, ...totals } = data;
      const pending = { baseline: new Set(baseline), candidate: new Set(candidate) };
      return { ...sample, ...totals, pending, settled: new Set(settled), restatedSeq: seq };
    }
  }
}
