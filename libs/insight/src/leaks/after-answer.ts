import { isObject, type Json, type Leak } from '#contracts';
import { textsIn } from '#engine';
import { grouped } from '../grouped.js';
import { isIteration, type Ledger, lineageOf, printOf, type Step, type Work } from './ledger.js';
import { inTurn, pausesIn, soleAgent } from './lines.js';

/** Up to two more are a cross-check. */
const MIN_STEPS_AFTER = 3;

/** A shorter answer, such as "ok", can come from two different questions by chance. */
const MIN_TELLING_LENGTH = 16;

/**
 * Steps that had their final answer, went on, and only came back to it. Later work that found something else is no
 * leak by its structure: it may have been needed to choose, or to act on the answer.
 */
export function workAfterAnswers(ledger: Ledger): Leak[] {
  const isPaused = pausesIn(ledger);
  const kept = ledger.work.filter(({ attempt }) => !attempt?.wasLost);
  return [...grouped(kept, ownerOf)].flatMap(([owner, work]) => {
    if (!owner?.result || work.length <= MIN_STEPS_AFTER) return [];
    const span = spanOf(work, coreOf(owner.result.output));
    const [first] = span;
    if (!first || span.length <= MIN_STEPS_AFTER || isPaused(span)) return [];
    return {
      kind: 'after-answer',
      node: owner.path,
      agent: owner.attempts.at(-1)?.agent ?? soleAgent(span),
      message: `The answer was in hand at event ${first.seq}. ${span.length - 1} more steps only led back to it.`,
      events: [...span.map(({ seq }) => seq), owner.result.seq],
      mast: 'unaware-of-termination',
    };
  });
}

/** The step that decides when there has been enough of this work: the task itself, or the nearest that iterates. */
function ownerOf({ kind, step }: Work): Step | undefined {
  if (kind === 'call') return step;
  const lineage = lineageOf(step);
  return lineage.find((one) => isIteration(one) && !(one.parent && isRound(one.parent)))?.parent;
}

const isRound = ({ path }: Step): boolean => /(?:^|\/)round-\d+$/.test(path);

/** `{ answer: 42 }` is the answer 42. */
function coreOf(value: Json): Json {
  const [only, ...others] = isObject(value) ? Object.values(value) : [];
  return only === undefined || others.length > 0 ? value : coreOf(only);
}

/** From the work that first gave the answer, to the last that found it again. */
function spanOf(work: Work[], answer: Json): Work[] {
  const print = printOf(answer);
  if (print === undefined) return [];
  const gives = ({ result }: Work): boolean => result !== undefined && printOf(coreOf(result)) === print;
  const start = work.findIndex(gives);
  const since = start === -1 ? [] : inTurn(work.slice(start));
  const [first] = since;
  if (!first) return [];
  const isTelling = [...textsIn(answer)].join('').length >= MIN_TELLING_LENGTH;
  const findsAgain = (later: Work): boolean => {
    if (!gives(later) || later.request === undefined) return false;
    const isSameSource = (later.tool ?? later.agent) === (first.tool ?? first.agent);
    // Another that is given the answer and passes it on has checked it or acted on it.
    return isSameSource
      ? isTelling || later.request === first.request
      : isTelling && !later.request.includes(print);
  };
  return since.slice(0, since.findLastIndex(findsAgain) + 1);
}
