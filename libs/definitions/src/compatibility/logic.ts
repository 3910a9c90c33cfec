import { casesOf, narrowed, stated, type Case } from '../schemas/cases.js';
import { conjunctsOf, type Plain } from '../schemas/plain.js';
import { firstGap, unproven, type Gap, type Prover, type Rule } from './proof.js';

const misses = (one: Case, schema: Plain, prover: Prover): boolean =>
  narrowed([one], [schema], prover.meter).every((overlap) => prover.isEmpty(overlap));

const all: Rule = (one, wide, prover) =>
  firstGap(conjunctsOf(wide), (schema) => prover.within([one], schema));

/** Of the choices that all fail, the one that the case overlaps is the one that was meant for it. */
function gapAmong(one: Case, choices: Plain[], prover: Prover): Gap | undefined {
  const ofItsKind = choices.filter((choice) => narrowed([one], [choice], prover.meter).length > 0);
  const meant = ofItsKind.find((choice) => !misses(one, choice, prover)) ?? ofItsKind[0] ?? choices[0];
  return prover.within([one], meant ?? false);
}

const any: Rule = (one, { anyOf }, prover) =>
  !anyOf || anyOf.some((choice) => !prover.within([one], choice)) ? undefined : gapAmong(one, anyOf, prover);

const exactlyOne: Rule = (one, { oneOf }, prover) => {
  if (!oneOf || stated(one, 'oneOf').some((own) => prover.isSame(own, oneOf))) return undefined;
  const chosen = oneOf.findIndex((choice) => !prover.within([one], choice));
  if (chosen < 0) return gapAmong(one, oneOf, prover);
  return oneOf.every((choice, at) => at === chosen || misses(one, choice, prover))
    ? undefined
    : unproven('oneOf');
};

const none: Rule = (one, { not }, prover) => {
  if (not === undefined || misses(one, not, prover)) return undefined;
  const excluded = casesOf([not], prover.meter).filter(({ kind }) => kind === one.kind);
  return stated(one, 'not').some((own) => !prover.within(excluded, own)) ? undefined : unproven('not');
};

const conditional: Rule = (one, wide, prover) => {
  if (wide.if === undefined) return undefined;
  const twin = one.schemas.find((own) => prover.isSame(own.if, wide.if));
  const branch = (known: Plain[], asked: Plain = true) =>
    prover.within(narrowed([one], known, prover.meter), asked);
  const isAlwaysMet = !prover.within([one], wide.if);
  const gap =
    branch([wide.if, twin?.then ?? true], wide.then) ??
    (isAlwaysMet ? undefined : branch([twin?.else ?? true], wide.else));
  return gap && (twin ? gap : unproven('if'));
};

export const LOGIC = [all, any, exactlyOne, none, conditional];
