import {
  type AgentComparison,
  ALPHA,
  type Showing,
  type StageResult,
  type Usage,
  VALIDATION_STAGES,
  type ValidationReport,
  type ValidationRequest,
  type ValidationStage,
} from '#contracts';
import { type Baselines, sumOfUsage, tokensOf } from '#engine';
import { grouped } from '../grouped.js';
import { baselineFrom, type Cost } from '../leaks/index.js';
import { mcnemarP } from '../statistics/index.js';
import type { Fault } from './examine.js';

const MAX_FINDINGS = 50;

/** How one case went. Its `cost` faults are the leaks in its runs. */
export interface CaseResult {
  name: string;
  run: string;
  faults: Record<ValidationStage, Fault[]>;
  costs: (Cost & { workflow: string })[];
  isRight: boolean;
  usage: Required<Usage>;
  durationMs: number;
}

type Bounds = Pick<ValidationRequest, 'minSuccess' | 'maxCostUsd' | 'maxTokens'>;

function overspending(
  { run, usage }: CaseResult,
  { maxCostUsd = Infinity, maxTokens = Infinity }: Bounds,
): Fault[] {
  return [
    usage.costUsd > maxCostUsd && `It cost $${usage.costUsd}, over the limit of $${maxCostUsd}.`,
    tokensOf(usage) > maxTokens && `It used ${tokensOf(usage)} tokens, over the limit of ${maxTokens}.`,
  ].flatMap((message) => (message ? { run, message } : []));
}

const showingOf = (results: readonly CaseResult[]): Showing => ({
  successes: results.filter(({ isRight }) => isRight).length,
  usage: sumOfUsage(results.map(({ usage }) => usage)),
  meanDurationMs: Math.round(results.reduce((sum, { durationMs }) => sum + durationMs, 0) / results.length),
});

/** In order, up to the first that fails: right answers mean little from a workflow that may not stop. */
function judgeStages(results: readonly CaseResult[], bounds: Bounds): StageResult[] {
  const isRightEnough = showingOf(results).successes / results.length >= (bounds.minSuccess ?? 1);
  let hasFailed = false;
  return VALIDATION_STAGES.map((stage) => {
    if (hasFailed) return { stage, state: 'skipped', findings: [] };
    const findings = results.flatMap((result) =>
      [...(stage === 'cost' ? overspending(result, bounds) : []), ...result.faults[stage]].map((fault) => ({
        case: result.name,
        ...fault,
      })),
    );
    hasFailed = stage === 'success' ? !isRightEnough : findings.length > 0;
    return { stage, state: hasFailed ? 'failed' : 'passed', findings: findings.slice(0, MAX_FINDINGS) };
  });
}

function costRatio(workflow: Required<Usage>, agent: Required<Usage>): number | undefined {
  if (workflow.costUsd > 0 && agent.costUsd > 0) return workflow.costUsd / agent.costUsd;
  return tokensOf(workflow) > 0 && tokensOf(agent) > 0 ? tokensOf(workflow) / tokensOf(agent) : undefined;
}

/** Both lists are of the same cases, in the same order. */
function compareWithAgent(
  ours: readonly CaseResult[],
  agent: string,
  theirs: readonly CaseResult[],
): AgentComparison {
  const wonBy = (one: readonly CaseResult[], other: readonly CaseResult[]): number =>
    one.filter(({ isRight }, at) => isRight && !other[at]?.isRight).length;
  const [onlyWorkflow, onlyAgent] = [wonBy(ours, theirs), wonBy(theirs, ours)];
  const p = mcnemarP(onlyWorkflow, onlyAgent);
  const couldShow = mcnemarP(ours.length, 0) <= ALPHA;
  const undecided = couldShow ? 'no-difference-shown' : 'too-little-data';
  const showing = showingOf(theirs);
  return {
    agent,
    ...showing,
    onlyWorkflow,
    onlyAgent,
    p,
    finding: p > ALPHA ? undecided : onlyWorkflow > onlyAgent ? 'better' : 'worse',
    costRatio: costRatio(showingOf(ours).usage, showing.usage),
  };
}

/** `theirs` are the results of the agent that it is tried against, which gets no case if the workflow ran away. */
export function reportOn(
  request: ValidationRequest,
  ours: readonly CaseResult[],
  theirs: readonly CaseResult[],
): ValidationReport {
  const { workflow, against, cases } = request;
  const stages = judgeStages(ours, request);
  const isCompared = against !== undefined && theirs.length === cases.length;
  return {
    state: stages.every(({ state }) => state === 'passed') ? 'passed' : 'failed',
    workflow,
    cases: cases.length,
    ...showingOf(ours),
    stages,
    against: isCompared ? compareWithAgent(ours, against, theirs) : undefined,
  };
}

/** The dearest sample of a pass counts as usual, or one large case would fail the very cases that have just passed. */
export function baselinesOf(results: readonly CaseResult[]): Baselines {
  const byWorkflow = grouped(
    results.flatMap(({ costs }) => costs),
    ({ workflow }) => workflow,
  );
  return Object.fromEntries(
    Array.from(byWorkflow, ([workflow, costs]) => {
      const baseline = baselineFrom(costs);
      const usuals = new Map(Object.entries(baseline));
      for (const cost of costs) {
        for (const measure of ['tokens', 'costUsd'] as const) {
          const usual = usuals.get(cost.name)?.[measure];
          if (usual) usual.high = Math.max(usual.high, cost[measure]);
        }
      }
      return [workflow, baseline];
    }),
  );
}
