import {
  failure,
  type Feedback,
  isObject,
  type Json,
  MAX_MESSAGE_LENGTH,
  orRefusal,
  Refusal,
} from '#contracts';
import { doesWork, type VerifyStep } from '#definitions';
import type { Node } from '../kernel/node.js';
import { present } from '../kernel/present.js';
import {
  completed,
  failedWithin,
  type Move,
  type Note,
  type Pattern,
  type Scope,
  type View,
} from './pattern.js';

interface Verdict {
  agent: string;
  score: number;
  pass: boolean;
  feedback: string | undefined;
  /** Places in the list of checks, from 0. */
  failed: Json[];
}

const workKey = (round: number): string => `work-${round}`;
const checkKey = (round: number, agent: string): string => `check-${round}-${agent}`;

/** Whether this is a verifier's task. All that it is given and says may betray the checks. */
export const isHeldOut = (path: string): boolean => /(?:^|\/)check-\d/.test(path);

/** The author's latest work. */
export function lastWork({ node, child }: View): Readonly<Node> | undefined {
  let round = node.opened;
  while (round > 1 && !child(workKey(round))) round -= 1;
  return child(workKey(round));
}

/** Has the author's work checked by others, and sends it back until all of them pass it or the rounds are spent. */
export const verify: Pattern<VerifyStep> = {
  start(def, scope) {
    // A child workflow can have been changed since this one was applied, and a script only passes on what it has read.
    const sources = doesWork(def.body)
      ? [def.body]
      : (scope.node.opening.reads ?? []).flatMap((path) => scope.find(path)?.step ?? []);
    const author = sources
      .flatMap((step) => scope.agentsOf(step))
      .find((agent) => def.verifiers.some((step) => step.agent === agent));
    if (author) throw new Refusal('not-allowed', `${author} does this step's work, so it can't verify it.`);
    return work(def, 1, scope);
  },

  childClosed(def, child, scope) {
    const [stage, number] = child.key.split('-');
    const round = Number(number);
    if (stage === 'work') return child.outcome.output ? check(def, round, scope) : failedWithin(child);
    return scope.node.closed === scope.node.opened ? judge(def, round, scope) : {};
  },
};

function work(def: VerifyStep, round: number, scope: Scope, feedback?: Feedback): Move {
  return {
    open: [
      { key: workKey(round), step: def.body, input: scope.node.input, briefing: feedback && { feedback } },
    ],
  };
}

function check(def: VerifyStep, round: number, scope: Scope): Move {
  const { objective, artefact } = def;
  const checks = def.checks?.map((one) => one.check) ?? [];
  const input = orRefusal(() =>
    scope.evaluate({ objective, artefact, checks }, "The verifiers' input", workKey(round)),
  );
  if (input instanceof Refusal) {
    // An expression's error quotes the expression, so only that of the artefact may be told.
    const own = orRefusal(() => scope.evaluate({ objective, artefact }, 'The artefact', workKey(round)));
    const why = own instanceof Refusal ? own.message : 'A check could not be applied to it.';
    const error = failure('verification-failed', `The answer in round ${round} can't be checked. ${why}`);
    if (round === def.maxRounds) return { close: { state: 'failed', error } };
    return work(def, round + 1, scope, {
      ...error,
      output: scope.child(workKey(round))?.outcome?.output?.value,
    });
  }
  return {
    open: def.verifiers.map((step) => ({ key: checkKey(round, step.agent), step, input, isFresh: true })),
  };
}

function verdictOf(def: VerifyStep, agent: string, output: Json | undefined): Verdict | undefined {
  if (!isObject(output)) return undefined;
  const { score, pass, feedback, failed } = output;
  if (typeof score !== 'number' || score < 0 || score > 1 || typeof pass !== 'boolean') return undefined;
  return {
    agent,
    score,
    pass: pass && score >= def.minScore,
    feedback: typeof feedback === 'string' ? feedback.slice(0, MAX_MESSAGE_LENGTH) : undefined,
    failed: Array.isArray(failed) ? failed : [],
  };
}

function judge(def: VerifyStep, round: number, scope: Scope): Move {
  const output = present(scope.child(workKey(round))?.outcome?.output, 'work to verify');
  const given = def.verifiers.map(({ agent }) => {
    const outcome = scope.child(checkKey(round, agent))?.outcome;
    return { agent, code: outcome?.error?.code, verdict: verdictOf(def, agent, outcome?.output?.value) };
  });
  const verdicts = given.flatMap(({ verdict }) => verdict ?? []);
  const notes = verdicts.map(({ agent, score, pass }): Note => ({
    type: 'verdict-given',
    data: { agent, round, score, pass },
  }));
  const fail = (message: string): Move => ({
    notes,
    close: { state: 'failed', error: failure('verification-failed', message) },
  });

  const against = verdicts.filter(({ pass }) => !pass);
  if (against.length > 0) {
    if (round < def.maxRounds)
      return { notes, ...work(def, round + 1, scope, feedbackOn(def, against, output.value)) };
    const scores = against.map(({ agent, score }) => `${agent} scored it ${score}`).join(', ');
    return fail(`The work did not pass in round ${round}, which is the last: ${scores}.`);
  }
  // Rework can't mend a verifier, and work that nobody could check is not believed.
  const mute = given.find(({ verdict }) => !verdict);
  if (!mute) return { notes, ...completed(output) };
  return fail(
    `${mute.agent} gave no verdict: ${mute.code ? 'its task failed' : 'its output must be { score, pass }, with a score from 0 to 1'}.`,
  );
}

/** A verifier's own words could quote or paraphrase a check, so where there are checks only their hints go back. */
function feedbackOn({ checks }: VerifyStep, against: Verdict[], output: Json): Feedback {
  const hints = checks
    ? checks.flatMap(({ hint }, place) =>
        hint && against.some(({ failed }) => failed.includes(place)) ? [hint] : [],
      )
    : against.flatMap(({ feedback }) => feedback ?? []);
  return {
    ...failure('verification-failed', 'Your last answer was checked, and did not pass.'),
    score: Math.min(...against.map(({ score }) => score)),
    hints,
    output,
  };
}
