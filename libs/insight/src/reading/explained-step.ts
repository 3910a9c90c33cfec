import { type ExplainedStep, type Failure, formatTime, isObject, type Json } from '#contracts';
import { authorityIn, type RunEvent } from '#engine';
import { attemptsOf, resultEventOf } from './attempts.js';
import type { Excerpts } from './excerpts.js';
import { agentOf, eventsIn, stepPlaceOf, type StepRecord, type Trace } from './trace.js';

type Facts = Omit<ExplainedStep, 'distance' | 'causes'>;

const textIn = (value: Json | undefined): string | undefined =>
  typeof value === 'string' ? value : undefined;

export const confidenceIn = (declaration: Json | undefined): number | undefined =>
  isObject(declaration) && typeof declaration.confidenceScore === 'number'
    ? declaration.confidenceScore
    : undefined;

/** What the trace says of one step. `first` is the first run of its family, which knows who rewound it. */
export function factsOf(step: StepRecord, first: Trace, excerpts: Excerpts): Facts {
  const { trace, node, closing } = step;
  const result = resultEventOf(step);
  const declaration = excerpts.of(trace, result, 'declaration');
  const facts: Facts = {
    ...stepPlaceOf(step),
    input: inputOf(step, excerpts),
    output: excerpts.of(trace, closing, 'output'),
    error: excerpts.of(trace, closing, 'error') as Failure | undefined,
    ...lastAttemptOf(step),
    handedOffTo: node.handedOffTo,
    worldModel: excerpts.of(trace, result, 'worldModel'),
    declaration,
    confidence: confidenceIn(declaration),
    vote: voteOf(step, excerpts),
    verdicts:
      node.step.kind === 'verify' ? eventsIn(step, 'verdict-given').map(({ data }) => data) : undefined,
    review: reviewOf(step),
    changes: changesOf(step, first),
    keptFrom: node.reuse?.from,
  };
  return { ...facts, decidedBy: deciderOf(step, facts) };
}

/** As a person left it, if one edited it. */
export function inputOf(step: StepRecord, excerpts: Excerpts, beforeSeq = Infinity): Json | undefined {
  const edit = eventsIn(step, 'step-taken-over').findLast(
    ({ seq, data }) => seq < beforeSeq && data.action === 'edit',
  );
  return excerpts.of(step.trace, edit ?? step.events[0], edit ? 'expected' : 'input');
}

function lastAttemptOf(step: StepRecord): Partial<Facts> {
  const { run } = step.trace;
  const { terms, ack, usage } = run.attempts.get(attemptsOf(step).at(-1)?.scheduled.seq ?? 0) ?? {};
  if (!terms) return {};
  const { attempt, contract, agent } = terms;
  const authority = authorityIn(run, agent, terms.authority);
  return { attempt, contract, instance: ack?.instance, build: ack?.build, authority, usage };
}

function voteOf(step: StepRecord, excerpts: Excerpts): Facts['vote'] {
  const [tally] = eventsIn(step, 'vote-tallied');
  return (
    tally && {
      votes: excerpts.of(step.trace, tally, 'votes') ?? null,
      decision: excerpts.of(step.trace, tally, 'decision'),
      requiredMajority: tally.data.requiredMajority,
      achievedMajority: tally.data.achievedMajority,
    }
  );
}

export const reviewersOf = (decided: RunEvent): string[] =>
  (decided.type === 'review-decided' ? decided.data.approvers : undefined) ?? [decided.actor ?? 'unknown'];

function reviewOf(step: StepRecord): Facts['review'] {
  const { review, decision } = step.node;
  if (!review && !decision) return undefined;
  const [decided] = eventsIn(step, 'review-decided');
  return {
    why: review?.reason,
    verdict: decision?.verdict,
    by: decided ? reviewersOf(decided) : (decision?.approvers ?? []),
    reason: decided && textIn(step.trace.shown(decided, 'reason')),
  };
}

function changesOf(step: StepRecord, first: Trace): Facts['changes'] {
  const { trace, node } = step;
  // A change to a step that had not opened yet is recorded at the root.
  const early = node.reuse?.isSupplied && trace.root ? eventsIn(trace.root, 'step-taken-over') : [];
  const takeovers = [...early, ...eventsIn(step, 'step-taken-over')].filter(
    (event) => event.data.path === step.events[0].node,
  );
  if (takeovers.length > 0)
    return takeovers.map(({ data, actor, at }) => ({ action: data.action, by: actor, at: formatTime(at) }));
  if (!node.reuse?.isSupplied || node.reuse.from !== undefined) return undefined;
  const { submitted } = first.run;
  const rewind = first.shown(submitted, 'rewindOf');
  const reason = isObject(rewind) ? textIn(rewind.reason) : undefined;
  return [{ action: 'supply', by: submitted.actor, at: formatTime(submitted.at), reason }];
}

function deciderOf(step: StepRecord, { changes, review, vote }: Facts): Facts['decidedBy'] {
  const change = changes?.at(-1);
  if (change?.action === 'supply' || change?.action === 'skip')
    return { kind: 'person', names: [change.by ?? 'unknown'] };
  if (review?.by.length) return { kind: 'person', names: review.by };
  if (vote) return { kind: 'vote', names: eventsIn(step, 'vote-cast').map(({ data }) => data.agent) };
  const agent = agentOf(step);
  const hasAnswered = step.node.outcome?.output !== undefined && !step.node.reuse?.isSupplied;
  return agent && hasAnswered ? { kind: 'agent', names: [agent] } : undefined;
}
