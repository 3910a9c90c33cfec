import type { Dice } from '../dice.js';
import { QUOTES } from './quotes.js';
import type { Document } from './workflows.js';

/** They serve the contract beside its own agent, and only the route gives them work: one by weight, one in shadow. */
export const ROUTED = { rival: 'rival', shadow: 'understudy' } as const;

export const servesQuotes = (agent: string | undefined): boolean =>
  agent === QUOTES.agent || agent === ROUTED.rival || agent === ROUTED.shadow;

/** A seed has few tasks, and its trial must often fill. */
export const SAMPLE_SIZE = 2;

export function routeDocument(dice: Dice): Document {
  const candidate = dice.pick(Object.values(ROUTED));
  return {
    kind: 'Route',
    name: 'quotes',
    contract: QUOTES.contract,
    weights: { [QUOTES.agent]: 3, [ROUTED.rival]: candidate === ROUTED.rival ? 3 : dice.between(0, 1) },
    shadow: { agent: ROUTED.shadow, share: dice.pick([0.7, 1]) },
    trial: { baseline: QUOTES.agent, candidate, sampleSize: SAMPLE_SIZE },
  };
}
