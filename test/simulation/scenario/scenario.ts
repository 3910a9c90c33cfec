import { stringify } from 'yaml';
import { DEFAULT_LIMITS, DEFAULT_NAMESPACE, type Limits } from '#contracts';
import type { DriftAction } from '#definitions';
import type { Dice } from '../dice.js';
import { type Calibration, drawCalibration, drawCalibrationLimits, drawOnDrift } from './calibration.js';
import { contractDocument, QUOTES } from './quotes.js';
import { ROUTED, routeDocument, servesQuotes } from './routes.js';
import {
  drawTeam,
  drawTeamLimits,
  drawTies,
  type Team,
  type Theme,
  type Ties,
  topicDocuments,
  VERIFIERS,
} from './team.js';
import { type Document, WorkflowWriter } from './workflows.js';

export const SCHEDULE = 'every-minute';
const SHARED_RATE = 'provider';
const LINGERING = 'lingering';

export interface AgentTerms {
  name: string;
  ceiling: number | undefined;
  ceilingPerKey: number | undefined;
  /** Its own, or its share in the one that all who name it draw on. */
  rate: { name: string; tasksPerMinute: number } | undefined;
  handshake: boolean;
  /** How often it misbehaves while the faults last. */
  badness: number;
  ties: Ties;
  onDrift?: DriftAction | undefined;
}

interface OpenRunCeilings {
  maxOpenRuns: number | undefined;
  maxOpenRunsPerKey: number | undefined;
}

/** What a seed has chosen. The checks read the ceilings from here, not from what Muster made of the text. */
export interface Scenario {
  sources: { file: string; text: string }[];
  agents: AgentTerms[];
  /** Absent where each agent works alone. */
  team: Team | undefined;
  workflows: (OpenRunCeilings & { name: string; onDrift: DriftAction | undefined })[];
  calibration: Calibration;
  namespace: OpenRunCeilings;
  retentionMs: number;
  hasSchedule: boolean;
  limits: Limits;
  partitions: number;
  runs: number;
  stormMs: number;
}

export function drawScenario(dice: Dice, theme: Theme | undefined): Scenario {
  const sharedRate = { name: SHARED_RATE, tasksPerMinute: dice.between(60, 240) };
  const names = ['alpha', 'beta', 'gamma'].slice(0, dice.between(theme ? 2 : 1, 3));
  const team = theme && drawTeam(dice, theme, names);
  const calibration = drawCalibration(dice);
  const hasRoute = team?.hasContract === true && dice.chance(0.7);
  const agents = [
    ...names.map((name) => drawAgent(dice, name, sharedRate, team && drawTies(dice, team, names))),
    ...(team ? VERIFIERS : []).map((name) => drawAgent(dice, name, sharedRate, { roster: names })),
    ...(hasRoute ? Object.values(ROUTED) : []).map((name) => drawAgent(dice, name, undefined, {})),
  ].map((agent) => ({ ...agent, onDrift: drawOnDrift(dice, calibration, 0.8) }));
  const workflows = ['leaf', 'branch', 'trunk']
    .slice(0, dice.between(1, team ? 2 : 3))
    .map((name) => ({ name, ...drawCeilings(dice), onDrift: drawOnDrift(dice, calibration, 0.3) }));
  const namespace = drawCeilings(dice);
  // A board that is pruned is rewritten, and the events of that commit are then never stored for the checks to see.
  const retentionMs = dice.chance(team?.hasBoards ? 0 : 0.25)
    ? dice.between(8000, 15_000)
    : DEFAULT_LIMITS.retentionMs;
  const hasSchedule = dice.chance(team ? 0.03 : 0.25);

  const writer = new WorkflowWriter(dice, names, team);
  const documents: Document[] = [
    { kind: 'Namespace', name: DEFAULT_NAMESPACE, ...namespace, retention: `${retentionMs}ms` },
    { kind: 'RateLimit', ...sharedRate },
    ...(team?.hasContract ? [contractDocument()] : []),
    ...(hasRoute ? [routeDocument(dice)] : []),
    ...agents.map((agent) => ({
      ...agentDocument(dice, agent),
      serves: team?.hasContract && servesQuotes(agent.name) ? [QUOTES.contract] : undefined,
    })),
    ...workflows.map((workflow, index) => {
      const children = workflows.slice(0, index).map(({ name }) => name);
      return { ...writer.workflow(workflow.name, children, index < workflows.length - 1), ...workflow };
    }),
    ...(team ? topicDocuments(dice, team, names) : []),
  ];
  if (dice.chance(0.35)) {
    const policy = dice.pick(['hold', 'shed', 'escalate']);
    documents.push({
      kind: 'Boundary',
      name: 'wall',
      agents: names,
      trips: dice.between(1, names.length),
      policy,
    });
  }
  const overlaps = hasSchedule && dice.chance(0.3);
  if (hasSchedule) {
    const { name } = dice.pick(workflows);
    if (overlaps) documents.push(lingering(name));
    documents.push(scheduleDocument(dice, overlaps ? LINGERING : name));
  }

  return {
    sources: asFiles(dice, documents),
    agents,
    team,
    workflows,
    calibration,
    namespace,
    retentionMs,
    hasSchedule,
    limits: {
      ...DEFAULT_LIMITS,
      blobTtlMs: 5000,
      leaseMs: 4000,
      breakerCooldownMs: 3000,
      runConcurrency: dice.pick([2, DEFAULT_LIMITS.runConcurrency]),
      ...(team && drawTeamLimits(dice)),
      ...drawCalibrationLimits(dice),
    },
    partitions: dice.between(1, 3),
    runs: dice.between(team ? 3 : 2, team ? 5 : 6),
    stormMs: overlaps ? 70_000 : dice.between(7000, 15_000),
  };
}

function drawAgent(
  dice: Dice,
  name: string,
  sharedRate: AgentTerms['rate'],
  ties: Ties | undefined,
): AgentTerms {
  return {
    name,
    ceiling: dice.maybe(0.6, dice.between(1, 3)),
    ceilingPerKey: dice.maybe(0.3, dice.between(1, 2)),
    rate: dice.maybe(0.25, dice.pick([sharedRate, { name, tasksPerMinute: dice.between(60, 240) }])),
    handshake: dice.chance(0.85),
    // A pattern has many tasks, and would seldom get to its own end if most of them failed.
    badness: dice.pick(ties ? [0, 0, 0.15, 0.5] : [0, 0.2, 0.5, 0.9]),
    ties: ties ?? {},
  };
}

const drawCeilings = (dice: Dice): OpenRunCeilings => ({
  maxOpenRuns: dice.maybe(0.2, dice.between(1, 3)),
  maxOpenRunsPerKey: dice.maybe(0.15, dice.between(1, 2)),
});

function agentDocument(
  dice: Dice,
  { name, ceiling, ceilingPerKey, rate, handshake, ties, onDrift }: AgentTerms,
): Document {
  const breaker = {
    failures: dice.between(1, 3),
    cooldown: dice.duration(1000, 4000),
    probes: dice.between(1, 2),
  };
  const ownRate = rate && { tasksPerMinute: rate.tasksPerMinute, tokensPerMinute: dice.maybe(0.3, 10_000) };
  return {
    kind: 'Agent',
    name,
    ceiling,
    ceilingPerKey,
    handshake,
    onDrift,
    ...ties,
    rate: rate?.name === SHARED_RATE ? SHARED_RATE : ownRate,
    retriesPerMinute: dice.maybe(0.1, 20),
    breaker: dice.pick([undefined, false, breaker, breaker]),
    // With no handshake there is no lease, and only the timeout notices a task that was lost.
    timeout: handshake ? undefined : '5s',
  };
}

/** A workflow that is still open when its schedule fires again. */
function lingering(child: string): Document {
  return {
    kind: 'Workflow',
    name: LINGERING,
    steps: { work: { workflow: child, onFailure: 'continue' }, pause: { wait: { for: '62s' } } },
  };
}

function scheduleDocument(dice: Dice, workflow: string): Document {
  return {
    kind: 'Schedule',
    name: SCHEDULE,
    cron: '* * * * *',
    overlap: dice.pick(['skip', 'queue', 'replace', 'allow']),
    workflow,
    input: { flag: true, items: [1, 2], tenant: 'ada' },
  };
}

/** Mostly JSON, since reading YAML takes a good part of a seed's time. */
function asFiles(dice: Dice, documents: Document[]): Scenario['sources'] {
  if (dice.chance(0.05)) {
    const text = documents
      .map((document) => stringify(document, { aliasDuplicateObjects: false }))
      .join('---\n');
    return [{ file: 'fleet.yaml', text }];
  }
  return documents.map((document, index) => ({ file: `${index}.json`, text: JSON.stringify(document) }));
}
