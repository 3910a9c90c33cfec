import type { Dice } from '../dice.js';
import type { Document } from './workflows.js';

/** The one contract, and the agent that serves it. Its results are quotes, which expire. */
export const QUOTES = { contract: 'quote@1', agent: 'alpha', minConfidence: 0.5 } as const;

/** What people correct things to. The contract takes no such input. */
export const CORRECTION = 'corrected';

/** A step's name begins so if it is critical. */
export const CRITICAL = 'critical';

export const contractDocument = (): Document => ({
  kind: 'Contract',
  name: 'quote',
  version: '1.0.0',
  input: { not: { const: CORRECTION } },
  output: { type: 'object', required: ['quote'] },
  declaration: { required: true, minConfidence: QUOTES.minConfidence },
});

/** The step, made to use an earlier step's output. A wait only stands behind it, and lets it grow old. */
export function using(dice: Dice, step: Document, source: string): Document {
  const quote = `\${{ steps.${source}.output }}`;
  const inputWith = (value: string): Document => ({
    flag: '${{ input.flag }}',
    items: '${{ input.items }}',
    tenant: '${{ input.tenant }}',
    ...(step.input as Document | undefined),
    basis: value,
  });
  if (step.script) return { ...step, script: dice.pick([quote, { basis: quote }]) };
  if (step.review) return { ...step, review: { actual: quote } };
  if (step.wait ?? step.loop) return step;
  if (dice.chance(0.85)) return { ...step, input: inputWith(quote) };
  return { ...step, forEach: [quote, quote], concurrency: 1, input: inputWith('${{ item }}') };
}
