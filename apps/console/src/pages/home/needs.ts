import type {
  AgentView,
  DeviationView,
  DriftView,
  FleetStatus,
  FreezeView,
  Identity,
  ReviewKind,
  ReviewView,
} from '#contracts';
import { kindOf } from '#contracts/review-kinds';
import { path } from '../../api/index.js';
import { count, counted, pageOfStep, type Tone } from '../../ui/index.js';
import { rightsIn } from '../review/rights.js';
import { gistOf, wordingOf } from '../review/wording.js';

/** Most urgent first: what stops all work, then what stops an agent, then what stops or misleads one run. */
const KINDS = {
  Stopped: 'bad',
  Breaker: 'bad',
  Unserved: 'bad',
  Expiring: 'bad',
  Escalation: 'bad',
  Drift: 'warn',
  Review: 'warn',
  Question: 'warn',
  Frozen: 'frozen',
} as const satisfies Record<string, Tone>;

const EXPIRING_MS = 15 * 60_000;

export interface Need {
  key: string;
  kind: keyof typeof KINDS;
  title: string;
  detail: string;
  since?: string | undefined;
  run?: string | undefined;
  note?: string | undefined;
  /** The one thing to do: a page to go to, or the namespace to resume. */
  action: { label: string; to: string } | 'resume';
}

export interface Readings {
  status: FleetStatus;
  reviews: ReviewView[];
  agents: AgentView[];
  drifts: DriftView[];
  deviations: DeviationView[];
  freezes: FreezeView[];
  /** Whoever is looking. */
  identity: Identity | undefined;
}

export const toneOf = ({ kind }: Need): Tone => KINDS[kind];

/** Within a kind, what has waited longest comes first. */
export function needsIn(readings: Readings, nowMs: number): Need[] {
  const rank = ({ kind }: Need): number => Object.keys(KINDS).indexOf(kind);
  return [
    ...ofCeilings(readings.status),
    ...readings.agents.flatMap(ofAgent),
    ...readings.reviews.map((review) => ofReview(review, readings.identity, nowMs)),
    // A reload that has failed is among the reviews.
    ...readings.drifts.filter(({ reload }) => reload?.failure === undefined).map(ofDrift),
    ...readings.deviations.map(ofDeviation),
    ...readings.freezes.map(ofFreeze),
  ].sort((a, b) => rank(a) - rank(b) || (a.since ?? '').localeCompare(b.since ?? ''));
}

const toAgent = (name: string, label: string) => ({ label, to: path`/agents/${name}` });

function ofCeilings({ openRuns, maxOpenRuns, bytes, maxBytes }: FleetStatus): Need[] {
  if (openRuns < maxOpenRuns && bytes < maxBytes) return [];
  const detail =
    openRuns < maxOpenRuns
      ? 'The namespace has used all its storage. Raise its limit, or keep closed runs for less long.'
      : `The ceiling of ${counted(maxOpenRuns, 'open run')} is reached. Cancel some, or raise it.`;
  const action = { label: 'See the runs', to: '/runs' };
  return [{ key: 'ceiling', kind: 'Stopped', title: 'New runs are refused', detail, action }];
}

function ofAgent({ name, breaker, boundary, waiting, inFlight, queue, instances }: AgentView): Need[] {
  const action = toAgent(name, 'See the agent');
  if (breaker !== 'closed') {
    const state =
      breaker === 'open'
        ? 'It failed too often, and gets no work. Mend the cause, then reset it or wait for a probe.'
        : `It gets one task, as a probe${boundary ? ', unless its boundary waits for a decision' : ''}.`;
    const detail = waiting > 0 ? `${state} Waiting: ${counted(waiting, 'task')}.` : state;
    return [
      {
        key: `agent ${name}`,
        kind: 'Breaker',
        title: `The breaker of ${name} is ${breaker}`,
        detail,
        action,
      },
    ];
  }
  if (waiting + inFlight === 0 || queue?.consumers !== 0 || instances.length > 0) return [];
  const detail = `It has ${counted(waiting + inFlight, 'task')} to do. Start an instance of it.`;
  return [{ key: `agent ${name}`, kind: 'Unserved', title: `Nothing serves ${name}`, detail, action }];
}

const OF_REVIEW: Partial<Record<ReviewKind, [Need['kind'], string]>> = {
  escalation: ['Escalation', 'Decide'],
  budget: ['Escalation', 'Decide'],
  cycle: ['Escalation', 'Decide'],
  'boundary-tripped': ['Breaker', 'Decide'],
  drift: ['Drift', 'Decide'],
  'reload-failed': ['Drift', 'Decide'],
  question: ['Question', 'Answer'],
};

function ofReview(review: ReviewView, identity: Identity | undefined, nowMs: number): Need {
  const { id, run, openedAt, expiresAt, assignees, approvals, quorum } = review;
  const [kind, label] = OF_REVIEW[kindOf(review)] ?? ['Review', 'Review'];
  const mayDecide = identity !== undefined && rightsIn(review, identity).verdicts.length > 0;
  const notes = [
    review.workflow,
    assignees && `for ${assignees.join(', ')}`,
    quorum > 1 && `${approvals.length} of ${count(quorum)} approvals`,
  ];
  return {
    key: `review ${id}`,
    kind: kind !== 'Breaker' && Date.parse(expiresAt) - nowMs < EXPIRING_MS ? 'Expiring' : kind,
    title: wordingOf(review).title,
    detail: gistOf(review),
    since: openedAt,
    run,
    note: notes.filter(Boolean).join(' · '),
    action: { label: mayDecide ? label : 'See the review', to: path`/reviews/${id}` },
  };
}

const ofDrift = ({ agent, drifts, reload }: DriftView): Need => ({
  key: `drift ${agent}`,
  kind: 'Drift',
  title: reload ? `The agent ${agent} is paused to reload` : `The agent ${agent} has outdated beliefs`,
  detail: drifts
    .map(({ name, believed, current }) => `It has ${name || 'rules'} ${believed}, but ${current} is current.`)
    .concat(reload ? [] : 'Reload or restart it.')
    .join(' '),
  since: reload?.since,
  action: toAgent(agent, 'See the agent'),
});

const ofDeviation = ({ id, agent = 'an agent', cause, run, step, detectedAt }: DeviationView): Need => ({
  key: `deviation ${id}`,
  kind: 'Drift',
  title: `A result of ${agent} rests on outdated beliefs`,
  detail: cause,
  since: detectedAt,
  run,
  action: {
    label: 'See the step',
    to: run ? pageOfStep(run, step) : '/audit?view=deviations',
  },
});

function ofFreeze({ id, scope, target = '', reason, by, since }: FreezeView): Need {
  const need = {
    key: `freeze ${id}`,
    kind: 'Frozen',
    detail: reason,
    since,
    note: by && `by ${by}`,
  } as const;
  if (scope === 'namespace')
    return { ...need, kind: 'Stopped', title: 'The whole namespace is frozen', action: 'resume' };
  if (scope === 'agent')
    return { ...need, title: `The agent ${target} is frozen`, action: toAgent(target, 'See the agent') };
  return {
    ...need,
    title: 'A run is frozen',
    run: target,
    action: { label: 'See the run', to: path`/runs/${target}` },
  };
}
