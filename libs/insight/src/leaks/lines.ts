import { grouped } from '../grouped.js';
import { isIteration, keyOf, type Ledger, lineageOf, type Step, type Work } from './ledger.js';

/**
 * Names the line of work that something belongs to: within one, what was found earlier could have been used. Steps,
 * items, voters, fallbacks, rework and lost attempts each have their own, since they are meant to start afresh.
 */
export function lineOf({ step, attempt }: Work): string {
  if (attempt?.wasLost) return `attempt ${attempt.seq}`;
  const parts = lineageOf(step).flatMap((one) => {
    const generation = one.isSetAside ? [`~${one.openedSeq}`] : [];
    return isIteration(one) ? generation : [keyOf(one), ...generation];
  });
  return parts.join('/');
}

/** The first, and those that began once it had ended. What runs side by side could not have known. */
export const inTurn = ([first, ...rest]: Work[]): Work[] =>
  first ? [first, ...rest.filter((work) => work.step === first.step || work.step.openedSeq > first.seq)] : [];

/** The innermost step that holds all of this work. */
export function commonStep(work: Work[]): Step | undefined {
  const lineages = work.map(({ step }) => lineageOf(step));
  return lineages[0]?.find((step) => lineages.every((lineage) => lineage.includes(step)));
}

export const soleAgent = ([first, ...rest]: Work[]): string | undefined =>
  rest.every(({ agent }) => agent === first?.agent) ? first?.agent : undefined;

/** Tells whether the run waited in the midst of some work. To look again after a wait is to poll. */
export function pausesIn({ waits }: Ledger): (work: Work[]) => boolean {
  const within = grouped(
    waits.flatMap(({ seq, step }) => lineageOf(step).map((outer) => ({ seq, outer }))),
    ({ outer }): Step | undefined => outer,
  );
  return (work) => {
    const [from = 0, to = 0] = [work[0]?.seq, work.at(-1)?.seq];
    return within.get(commonStep(work))?.some(({ seq }) => seq > from && seq < to) ?? false;
  };
}
