import { Veil } from '../privacy/veil.js';
import { NO_USAGE } from './budget.js';
import { type EventOf, RUN_FORMAT } from './events.js';
import { Plan } from './plan.js';
import { present } from './present.js';
import type { Run } from './run.js';

export function createRun(id: string, submitted: EventOf<'run-submitted'>): Run {
  const terms = submitted.data;
  if (terms.format > RUN_FORMAT)
    throw new Error(`Run ${id} is in format ${terms.format}, from a later release.`);
  return {
    id,
    submitted,
    terms,
    plan: Plan.in(terms.plan),
    name: present(terms.workflow ?? terms.agent, 'target'),
    seq: submitted.seq,
    state: 'submitted',
    previousState: undefined,
    stateSeq: submitted.seq,
    stateAt: submitted.at,
    correspondence: undefined,
    hasBegun: false,
    closed: undefined,
    veil: Veil.over(terms),
    deviations: undefined,
    routing: undefined,
    blobs: undefined,
    erasedAt: undefined,
    expiresAt: (terms.startAtMs ?? submitted.at) + terms.ttlMs,
    personWaits: 0,
    grantWaits: 0,
    pauses: 0,
    pausedAt: 0,
    freeze: undefined,
    frozenTasks: 0,
    wasFrozen: false,
    lastFreeze: undefined,
    takeover: undefined,
    beliefs: new Map(),
    notices: new Map(),
    awaitedReloads: [],
    pinnedBuilds: undefined,
    hasSkew: false,
    hasSeeds: false,
    seeds: new Map(),
    usage: NO_USAGE,
    budget: terms.budget,
    isStarved: false,
    nodeCount: 0,
    taskCount: 0,
    tasksInFlight: 0,
    undoable: undefined,
    ownThreads: undefined,
    signals: [],
    signalIds: new Map(),
    nodes: new Map(),
    open: new Map(),
    queued: new Map(),
    attempts: new Map(),
    addressed: new Map(),
    failures: new Map(),
    hasExpiringResults: false,
    validity: new Map(),
    redone: new Map(),
    passedReviews: new Map(),
  };
}
