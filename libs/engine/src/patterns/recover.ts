import type { Failure, Payload } from '#contracts';
import type { RecoverStep, Step } from '#definitions';
import type { Outcome } from '../kernel/node.js';
import { childPath } from '../kernel/path.js';
import { present } from '../kernel/present.js';
import { completed, type Move, type Pattern, type Scope, type View } from './pattern.js';
import { lastWork } from './verify.js';

export type Stage = 'try' | 'fallback' | 'escalation';

/** A child's key is its stage and its round, such as `try-1`. */
export function stageOf(key: string): { stage: Stage; round: string } {
  const [stage, round = ''] = key.split('-');
  return { stage: stage as Stage, round };
}

/** The failure that a round's fallback or escalation answers. */
function troubleBefore(key: string, view: Pick<View, 'child'>): Failure | undefined {
  const { stage, round } = stageOf(key);
  const errorOf = (earlier: Stage): Failure | undefined => view.child(`${earlier}-${round}`)?.outcome?.error;
  if (stage === 'try') return undefined;
  return (stage === 'escalation' ? errorOf('fallback') : undefined) ?? errorOf('try');
}

/** Tries the step, then its fallback, then asks a person, whose approval begins another round. */
export const recover: Pattern<RecoverStep> = {
  start: (def, scope) => open('try', '1', def.body, scope),

  childClosed(def, { key, outcome, decision }, scope) {
    const { stage, round } = stageOf(key);
    if (stage === 'escalation' && decision?.verdict === 'approve') {
      return open('try', String(Number(round) + 1), def.body, scope);
    }
    if (outcome.output) return completed(outcome.output);
    // A person's no is an answer, and nothing may stand in for it.
    if (stage !== 'escalation' && decision?.verdict === 'reject') return { close: outcome as Outcome };
    if (stage === 'try' && def.fallback) return open('fallback', round, def.fallback, scope);
    if (stage !== 'escalation' && def.escalation) return open('escalation', round, def.escalation, scope);
    if (stage !== 'escalation') return { close: outcome as Outcome };
    const { code, message } = present(troubleBefore(key, scope), 'failure to escalate');
    return {
      close: { state: 'failed', error: { code, message: `${message} ${outcome.error?.message ?? ''}` } },
    };
  },

  variable(name, key, view) {
    const trouble = name === 'error' ? troubleBefore(key, view) : undefined;
    return trouble && { ...trouble };
  },
};

function open(stage: Stage, round: string, step: Step, scope: Scope): Move {
  const key = `${stage}-${round}`;
  const asking = step.kind === 'review' ? troubleBefore(key, scope) : undefined;
  return {
    open: [
      {
        key,
        step,
        input: (stage === 'escalation' ? unfinishedWork(round, scope) : undefined) ?? scope.node.input,
        asking,
      },
    ],
  };
}

/** What a verification rejected, or a loop's last pass, tells a person more than the step's input does. */
function unfinishedWork(round: string, scope: Scope): Payload | undefined {
  const node = scope.child(`fallback-${round}`) ?? present(scope.child(`try-${round}`), 'step to escalate');
  const child = (key: string) => scope.find(childPath(node.path, key));
  if (node.step.kind === 'verify') return lastWork({ node, child })?.outcome?.output;
  return node.step.kind === 'loop' ? child(String(node.opened))?.outcome?.output : undefined;
}
