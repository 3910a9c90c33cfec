import { type Declaration, formatTime, isObject } from '#contracts';
import type { Move, Occasion } from './move.js';

/** A result as the agent that serves the contract gives it. `quote` lets the checks see where it travels. */
export function quoted({ task, dice, habit }: Occasion, move: Move, nowMs: number): Move {
  if (move.type !== 'result' || !isObject(move.output)) return move;
  const { output } = move;
  const lasting = (validMs: number, fields: Declaration = {}): Move => ({
    ...move,
    output: { ...output, quote: task.id },
    declaration: {
      confidenceScore: 0.9,
      sourceVersion: 'v1',
      expirationTimestamp: formatTime(nowMs + validMs),
      ...fields,
    },
  });
  const breach = (): Move =>
    dice.pick<Move>([
      { ...lasting(5000), output } as Move,
      lasting(5000, { confidenceScore: 0.1 }),
      lasting(5000, { sourceVersion: undefined }),
      lasting(-1),
    ]);
  const isRedone = task.idempotencyKey.includes('~');
  switch (
    habit('quoter', [
      'quoter does better when redone',
      'quoter does better when redone',
      'quoter always expires soon',
      'quoter repeats itself',
      'quoter repeats itself',
      'quoter mends a breach',
      'quoter always breaches',
    ])
  ) {
    case 'quoter does better when redone':
      return lasting(isRedone ? 20_000 : dice.between(100, 2000));
    case 'quoter always expires soon':
      return lasting(dice.between(20, 500));
    case 'quoter repeats itself':
      return {
        ...lasting(dice.between(300, 2000)),
        output: { ...output, by: task.step, quote: task.step },
      } as Move;
    case 'quoter mends a breach':
      return task.feedback ? lasting(dice.between(100, 4000)) : breach();
    case 'quoter always breaches':
      return breach();
  }
}
