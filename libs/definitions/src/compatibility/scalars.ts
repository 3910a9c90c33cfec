import { quoted } from '#contracts';
import { stated, type Case } from '../schemas/cases.js';
import { isMultiple } from '../schemas/multiple.js';
import { countGap, may, unproven, type Gap, type Rule } from './proof.js';

const SIDES = [
  { sign: 1, closed: 'minimum', open: 'exclusiveMinimum', beyond: 'below' },
  { sign: -1, closed: 'maximum', open: 'exclusiveMaximum', beyond: 'above' },
] as const;

/** Signs turn an upper bound into a lower one, so that both are judged alike. */
function boundGap(one: Case, side: (typeof SIDES)[number], closed?: number, open?: number): Gap | undefined {
  const tightest = (bounds: number[]) => Math.max(...bounds.map((bound) => bound * side.sign));
  const above = tightest(stated(one, side.open));
  let atLeast = tightest(stated(one, side.closed));
  if (one.kind === 'integer') atLeast = Math.max(Math.ceil(atLeast), Math.floor(above) + 1);
  if (closed !== undefined && Math.max(atLeast, above) < closed * side.sign)
    return may(`be ${side.beyond} ${closed}`);
  if (open !== undefined && atLeast <= open * side.sign && above < open * side.sign)
    return may(`be ${open} or ${side.beyond}`);
  return undefined;
}

export const numbers: Rule = (one, wide) => {
  const [lower, upper] = SIDES.map((side) => boundGap(one, side, wide[side.closed], wide[side.open]));
  const { multipleOf: step } = wide;
  const steps = [...stated(one, 'multipleOf'), ...(one.kind === 'integer' ? [1] : [])];
  const isOnStep = step === undefined || steps.some((own) => isMultiple(own, step));
  return lower ?? upper ?? (isOnStep ? undefined : may(`be no multiple of ${step}`));
};

export const strings: Rule = (one, { minLength, maxLength, pattern, format }) => {
  if (format !== undefined && !stated(one, 'format').includes(format))
    return may(`be outside the format ${quoted(format)}`);
  if (pattern !== undefined && !stated(one, 'pattern').includes(pattern))
    return stated(one, 'pattern').length > 0
      ? unproven('pattern')
      : may(`miss the pattern ${quoted(pattern)}`);
  const [least, most] = [Math.max(0, ...stated(one, 'minLength')), Math.min(...stated(one, 'maxLength'))];
  return countGap('characters', [least, most], minLength, maxLength);
};
