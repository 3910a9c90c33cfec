import type { Move, Occasion } from './move.js';

/** What a task puts in the trace, and looks for there, before it answers. `about` is what it has on its mind. */
export function scribe({ task, dice }: Occasion, about: string): Move[] {
  if (!dice.chance(0.12)) return [];
  const lookUp = (key: string): Move => ({
    type: 'call',
    key,
    op: 'tool.record',
    args: { tool: `look up ${about}`, args: { about }, result: task.run },
  });
  return dice.some<Move>(
    [
      { type: 'call', key: 'thought', op: 'note.add', args: { note: `A thought on ${about}` } },
      lookUp('#first'),
      lookUp('#again'),
      { type: 'call', key: '#search', op: 'trace.search', args: { text: 'thought' } },
    ],
    0.6,
  );
}
