import { type Briefing, type Failure, failure, type Json, type Payload } from '#contracts';
import type { CycleStep } from '#definitions';
import { present } from '../kernel/present.js';
import { type PlannerAnswer, readPlannerAnswer } from './cycle-plan.js';
import { oncePerPayload } from './fingerprint.js';
import { type Closed, completed, failedWithin, type Move, type Pattern, type Scope } from './pattern.js';
import type { Result } from './round.js';

/** How far the cycle may go before a person is asked. Only escalations change it. */
type Allowance = {
  rounds: number;
  tokens: number;
  /** What came up before this round has been forgiven, and is no repeat. */
  sinceRound: number;
  escalations: number;
  /** The round of the latest escalation. */
  stoppedInRound: number;
};

type Cycle = Scope<Allowance>;
type Proposal = Extract<PlannerAnswer, { type: 'tasks' | 'flawed' }>;

const upTo = (last: number, first = 1): number[] =>
  Array.from({ length: last - first + 1 }, (_, at) => first + at);

/** Plans, executes and plans again on the results, until the planner has an output or a person is needed. */
export const cycle: Pattern<CycleStep, Allowance> = {
  start: (def, scope) => plan(def, 1, scope),

  childClosed(def, child, scope) {
    const [stage, number] = child.key.split('-');
    if (stage === 'escalation') return afterEscalation(def, child, scope);
    const round = Number(number);
    if (!child.outcome.output)
      return failedWithin(child, stage === 'plan' ? 'The planner' : `Round ${round}`);
    const answer = answerIn(def, round, scope);
    if (answer.type === 'output') return completed(scope.payload(answer.output, 'The output'));
    if (answer.type === 'impossible')
      return { close: { state: 'failed', error: failure('impossible', answer.why) } };
    return advance(def, round, allowanceOf(def, scope), scope);
  },
};

const firstAllowance = (def: CycleStep, { limits }: Cycle): Allowance => ({
  rounds: def.maxRounds ?? limits.cycleRounds,
  tokens: def.maxTokens ?? limits.cycleTokens,
  sinceRound: 1,
  escalations: 0,
  stoppedInRound: 0,
});

const allowanceOf = (def: CycleStep, scope: Cycle): Allowance => scope.state ?? firstAllowance(def, scope);

const readAnswer = oncePerPayload((output: Payload, def: CycleStep, round: number, scope: Cycle) =>
  readPlannerAnswer(output.value, {
    roster: def.round.roster.map(({ agent }) => agent),
    done: new Set(resultsUpTo(round - 1, scope).flatMap(({ key, error }) => (error ? [] : [key]))),
    maxTasks: scope.limits.maxWorkflowSteps,
  }),
);

const answerIn = (def: CycleStep, round: number, scope: Cycle): PlannerAnswer =>
  readAnswer(present(scope.child(`plan-${round}`)?.outcome?.output, `plan ${round}`), def, round, scope);

/** A round that another follows did not end the cycle. */
const proposalIn = (def: CycleStep, round: number, scope: Cycle): Proposal =>
  answerIn(def, round, scope) as Proposal;

/** The latest result for each key. */
function resultsUpTo(round: number, scope: Cycle): Result[] {
  const all = upTo(round).flatMap(
    (each) => (scope.child(`round-${each}`)?.outcome?.output?.value ?? []) as Result[],
  );
  return [...new Map(all.map((result) => [result.key, result])).values()];
}

const conflictsUpTo = (def: CycleStep, round: number, scope: Cycle): Json[] =>
  upTo(round)
    .map((each) => proposalIn(def, each, scope))
    .flatMap((proposal) => (proposal.type === 'tasks' && proposal.conflictPrint ? [proposal.conflict] : []));

/** Takes the round's next stage, unless a person must be asked first. */
function advance(def: CycleStep, round: number, allowance: Allowance, scope: Cycle): Move<Allowance> {
  const proposal = proposalIn(def, round, scope);
  const isExecuted = scope.child(`round-${round}`) !== undefined;
  const isOver = isExecuted || proposal.type === 'flawed';
  const trouble =
    (isExecuted ? undefined : repeatIn(def, round, allowance, scope)) ??
    overspent(allowance, scope) ??
    (isOver && round >= allowance.rounds
      ? failure('round-limit', `The cycle has no output after round ${round}, which is its limit.`)
      : undefined);
  if (trouble) return escalate(def, round, allowance, trouble, scope);
  if (isOver) return plan(def, round + 1, scope);
  const needed = new Set(proposal.tasks.flatMap(({ needs }) => needs));
  const done = resultsUpTo(round - 1, scope).flatMap(({ key, output }) =>
    needed.has(key) ? [[key, output] as const] : [],
  );
  const input = scope.payload({ tasks: proposal.tasks, done: Object.fromEntries(done) }, 'The plan');
  return {
    open: [{ key: `round-${round}`, step: def.round, input, actsFor: scope.child(`plan-${round}`)?.path }],
  };
}

function repeatIn(
  def: CycleStep,
  round: number,
  { sinceRound }: Allowance,
  scope: Cycle,
): Failure | undefined {
  const conflictOf = (proposal: Proposal) => (proposal.type === 'tasks' ? proposal.conflictPrint : undefined);
  const latest = proposalIn(def, round, scope);
  for (const earlier of upTo(round - 1, sinceRound)) {
    const proposal = proposalIn(def, earlier, scope);
    const isSameConflict = conflictOf(latest) !== undefined && conflictOf(latest) === conflictOf(proposal);
    if (isSameConflict || latest.print === proposal.print)
      return failure(
        'deadlock',
        `The ${isSameConflict ? 'conflict' : 'plan'} of round ${earlier} came up again in round ${round}.`,
      );
  }
  return undefined;
}

const overspent = ({ tokens }: Allowance, { node }: Cycle): Failure | undefined =>
  node.tokens >= tokens
    ? failure('over-budget', `The cycle has used ${node.tokens} tokens of its ${tokens}.`)
    : undefined;

function plan(def: CycleStep, round: number, scope: Cycle): Move {
  const input = {
    goal: scope.node.input.value,
    round,
    results: resultsUpTo(round - 1, scope),
    conflicts: conflictsUpTo(def, round - 1, scope),
  };
  const last = round > 1 ? proposalIn(def, round - 1, scope) : undefined;
  const instructions = upTo(scope.state?.escalations ?? 0).flatMap(
    (each) => scope.child(`escalation-${each}`)?.decision?.reason ?? [],
  );
  const briefing: Briefing = {
    roster: def.round.roster.map(({ agent }) => ({ name: agent, description: scope.describe(agent) })),
    ...(last?.type === 'flawed' && { feedback: failure('invalid-output', last.flaw) }),
    ...(instructions.length > 0 && { instructions }),
  };
  return {
    open: [
      {
        key: `plan-${round}`,
        step: def.planner,
        input: scope.payload(input, "The planner's input"),
        briefing,
      },
    ],
  };
}

function escalate(
  def: CycleStep,
  round: number,
  allowance: Allowance,
  asking: Failure,
  scope: Cycle,
): Move<Allowance> {
  const proposal = proposalIn(def, round, scope);
  const conflicts = conflictsUpTo(def, round, scope);
  const actual = {
    goal: scope.node.input.value,
    round,
    ...(proposal.type === 'tasks'
      ? { plan: proposal.plan ?? proposal.tasks, tasks: proposal.tasks }
      : { flaw: proposal.flaw }),
    conflict: conflicts.at(-1) ?? null,
    conflicts,
    results: resultsUpTo(round, scope),
    tokens: scope.node.tokens,
  } as Json;
  const escalations = allowance.escalations + 1;
  const input = scope.payload(actual, 'The partial plan');
  return {
    state: { ...allowance, escalations, stoppedInRound: round },
    open: [{ key: `escalation-${escalations}`, step: def.escalation, input, asking }],
  };
}

/** An approval renews all that is spent, so that the person isn't asked again at once for another reason. */
function afterEscalation(
  def: CycleStep,
  { outcome, decision, opening }: Closed,
  scope: Cycle,
): Move<Allowance> {
  const { code, message } = present(opening.asking, 'reason to escalate');
  if (!outcome.output)
    return {
      close: { state: 'failed', error: { code, message: `${message} ${outcome.error?.message ?? ''}` } },
    };
  if (decision?.verdict !== 'approve') return completed(outcome.output);
  const [before, first] = [allowanceOf(def, scope), firstAllowance(def, scope)];
  const { rounds, tokens } = decision.grant ?? {};
  const round = before.stoppedInRound;
  const state: Allowance = {
    ...before,
    rounds: before.rounds + (rounds ?? (round >= before.rounds ? first.rounds : 0)),
    tokens:
      Math.max(before.tokens, scope.node.tokens) + (tokens ?? (overspent(before, scope) ? first.tokens : 0)),
    sinceRound: code === 'deadlock' ? round : before.sinceRound,
  };
  return { state, ...advance(def, round, state, scope) };
}
