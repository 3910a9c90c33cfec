import type { SequenceMessage } from '#contracts';
import { MUSTER, PEOPLE, sequenceOf } from '../sequence.js';
import type { Trace } from '../trace.js';
import { Drawing, plain } from './text.js';

const ARROWS = { request: '->>', answer: '-->>', failure: '--x' };

export function sequenceDiagram(trace: Trace): string {
  const drawing = new Drawing('sequenceDiagram');
  const idOf = (name: string): string =>
    drawing.idOf(name, (id) => `${name === PEOPLE ? 'actor' : 'participant'} ${id} as ${plain(name)}`);
  const draw = ({ kind, from, to = from, text }: Omit<SequenceMessage, 'seq' | 'at'>): string =>
    kind === 'note'
      ? `Note over ${idOf(from)}: ${plain(text)}`
      : `${idOf(from)}${ARROWS[kind]}${idOf(to)}: ${plain(text)}`;
  idOf(MUSTER);
  for (const message of sequenceOf(trace)) drawing.add(() => draw(message));
  return drawing.finish((text) => draw({ kind: 'note', from: MUSTER, text }));
}
