import { framesToShow } from './logger.js';

const MUSTERS = `    at refusalOf (${new URL('../../../../libs/worker/src/turn.js', import.meta.url).href}:5:41)`;
const NODES = '    at process.processTicksAndRejections (node:internal/process/task_queues:95:5)';
const AUTHORS = '    at async Object.run (/shop/agents/notes.ts:8:5)';
const STACK = ['TaskError: A message', '  of two lines.', MUSTERS, NODES, AUTHORS].join('\n');

test("a failed attempt shows only its author's frames", () => {
  expect(framesToShow(STACK, 'warn')).toEqual([AUTHORS]);
});

test("an error of Muster's shows every frame, and not its message again", () => {
  expect(framesToShow(STACK, 'error')).toEqual([MUSTERS, NODES, AUTHORS]);
});
