import type { JsonObject } from '#contracts';
import { SIGNAL } from '../../scenario/workflows.js';
import type { Move, Occasion } from './move.js';

/** A complete brief, for one of the roster if there is one. */
export function delegation({ task, dice, scenario }: Occasion): JsonObject {
  const roster = (task.roster ?? []).map(({ name }) => name);
  return {
    type: 'delegate',
    agent: roster.length > 0 ? dice.pick(roster) : 'alpha',
    input: { by: task.id },
    objective: 'Do a part of it.',
    outputFormat: dice.chance(0.85) ? 'Any JSON.' : { type: dice.pick(['object', 'array']) },
    tools: [],
    sources: [],
    boundaries: [],
    callBudget: dice.pick([0, 1, 5]),
    ...(dice.chance(0.15) && { maxAnswerBytes: 10 }),
    ...(dice.chance(0.1) && { ttl: dice.duration(200, 3000) }),
    ...(dice.chance(0.15) && { affinity: 'checkout' }),
    ...(scenario.team?.hasBoards && dice.chance(0.7) && { thread: 'notes' }),
  };
}

function request(occasion: Occasion): JsonObject {
  const { task, dice } = occasion;
  const question = { by: task.id };
  return dice.pick<JsonObject>([
    delegation(occasion),
    delegation(occasion),
    { type: 'consult', question },
    { type: 'ask', question, ...(dice.chance(0.3) && { ttl: '1s' }) },
    dice.pick<JsonObject>([
      { type: 'wait', for: dice.duration(0, 1500) },
      { type: 'wait', signal: SIGNAL, ttl: '3s' },
    ]),
  ]);
}

function badBrief(occasion: Occasion): JsonObject {
  const { objective, ...incomplete } = delegation(occasion);
  return occasion.dice.pick<JsonObject>([
    incomplete,
    { ...incomplete, objective: ' ' },
    { ...incomplete, objective: objective ?? null, agent: occasion.dice.pick(['nobody', 'sage']) },
  ]);
}

/** What a task asks for before it gives its own answer. */
export function delegator(occasion: Occasion): Move[] {
  const { task, dice, habit } = occasion;
  const answered = Object.keys(task.answers ?? {});
  const suspend = (keys: string[], make: (occasion: Occasion) => JsonObject): Move[] => {
    const open = keys.filter((key) => !answered.includes(key));
    const requests = Object.fromEntries(open.map((key) => [key, make(occasion)]));
    return open.length > 0 ? [{ type: 'suspend', requests }] : [];
  };
  switch (
    habit('delegators', [
      'delegator asks once',
      'delegator asks once',
      'delegator never stops',
      'delegator is fickle',
      'delegator writes bad briefs',
    ])
  ) {
    case 'delegator asks once':
      return suspend(['first', 'second'], request);
    case 'delegator never stops':
      return suspend([`more-${answered.length}`], dice.pick([request, delegation]));
    case 'delegator is fickle':
      return suspend(dice.some(['a', 'b/c', 'd e', '__proto__'], 0.4), request);
    case 'delegator writes bad briefs':
      return suspend(['bad'], badBrief);
  }
}
