import { EVERY } from '../contracts/field-path.js';
import { itemOf, prefixLength, stated, type Case } from '../schemas/cases.js';
import type { Plain } from '../schemas/plain.js';
import { countGap, firstGap, may, unproven, type Rule } from './proof.js';

const mostItems = (one: Case): number =>
  Math.min(
    ...stated(one, 'maxItems'),
    ...one.schemas.map(({ items, prefixItems = [] }) => (items === false ? prefixItems.length : Infinity)),
  );

const length: Rule = (one, { minItems, maxItems, uniqueItems }) => {
  if (uniqueItems && mostItems(one) > 1 && !stated(one, 'uniqueItems').includes(true))
    return may('hold the same item twice');
  return countGap('items', [Math.max(0, ...stated(one, 'minItems')), mostItems(one)], minItems, maxItems);
};

/** Holding all the rest to `unevaluatedItems` asks too much at worst. */
const items: Rule = (one, { prefixItems = [], items: rest, unevaluatedItems }, prover) => {
  const alike = Math.max(prefixLength(one), prefixItems.length);
  const indexes = Array.from({ length: Math.min(alike + 1, mostItems(one)) }, (_, index) => index);
  return firstGap(indexes, (index) => {
    const wide = prefixItems[index] ?? rest ?? unevaluatedItems ?? true;
    return prover.below(alike === 0 ? EVERY : index, itemOf(one, index), wide);
  });
};

const contains: Rule = (one, { contains: sought, minContains = 1, maxContains = Infinity }, prover) => {
  if (sought === undefined) return undefined;
  const implies = (a: Plain, b: Plain) => !prover.below(EVERY, [a], b);
  const hasEnough = one.schemas.some(
    (own) =>
      own.contains !== undefined && (own.minContains ?? 1) >= minContains && implies(own.contains, sought),
  );
  const hasFewEnough = one.schemas.some(
    (own) =>
      own.contains !== undefined &&
      (own.maxContains ?? Infinity) <= maxContains &&
      implies(sought, own.contains),
  );
  return (minContains === 0 || hasEnough) && (mostItems(one) <= maxContains || hasFewEnough)
    ? undefined
    : unproven('contains');
};

export const LISTS = [length, items, contains];
