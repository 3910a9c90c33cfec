import type { Dice } from '../dice.js';
import { SECRET, VERIFIERS } from './team.js';
import type { Document } from './workflows.js';

export const VOTES = ['yes', 'no', 'maybe'] as const;

/** The one `returnWhen` that is written is met by a handoff to this member. */
export const OFF_LIMITS = 'alpha';

/** At least `least` of them, in their order. */
function several(dice: Dice, agents: string[], least: number): string[] {
  const some = dice.some(agents, 0.8);
  return some.length >= least ? some : agents;
}

export function vote(dice: Dice, workers: string[]): Document {
  const agents = several(dice, workers, 2);
  const majority = dice.pick([undefined, undefined, 0.3, 0.5, 0.66, 1]);
  const deadline = dice.maybe(0.5, dice.duration(1500, 4000));
  return {
    input: { motion: deadline ? 'timed' : 'open' },
    vote: {
      agents,
      by: 'decision',
      majority,
      deadline,
      veto: dice.maybe(0.4, { [dice.pick(agents)]: dice.pick(['yes', 'no']) }),
      tieBreaker: dice.maybe((majority ?? 0) > 0.5 ? 0 : 0.3, dice.pick(agents)),
    },
  };
}

export function crew(dice: Dice, workers: string[]): Document {
  const members = several(dice, workers, 2);
  return {
    crew: {
      members,
      root: dice.maybe(0.5, dice.pick(members)),
      maxHops: dice.maybe(0.5, dice.between(1, 4)),
      exit: dice.maybe(0.7, '${{ output.resolved }}'),
      returnWhen: dice.maybe(0.5, `\${{ to == '${OFF_LIMITS}' }}`),
      knowledge: dice.maybe(0.3, '${{ input.tenant }}'),
    },
  };
}

export function cycle(dice: Dice, workers: string[]): Document {
  return {
    cycle: {
      planner: dice.pick(workers),
      roster: several(dice, workers, 1),
      maxRounds: dice.maybe(0.5, dice.between(1, 3)),
      maxTokens: dice.maybe(0.3, dice.between(30, 200)),
    },
  };
}

export function verification(dice: Dice): Document {
  const checks = [`It says ${SECRET}.`, { check: `It says ${SECRET} twice.`, hint: 'Look again.' }];
  return {
    objective: 'Do it well.',
    artefact: '${{ output }}',
    verifiers: several(dice, [...VERIFIERS], 1),
    checks: dice.maybe(0.8, checks),
    minScore: dice.maybe(0.5, 0.5),
    maxRounds: dice.between(1, 2),
  };
}
