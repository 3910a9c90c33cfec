import { failure } from '#contracts';
import type { CompensationStep } from '#definitions';
import { present } from '../kernel/present.js';
import { newestFirst } from '../kernel/table.js';
import { completed, type Move, type Pattern, type Scope } from './pattern.js';

/** Undoes finished steps one at a time, the latest first. One that can't be undone doesn't stop the rest. */
export const compensation: Pattern<CompensationStep> = {
  start: (_def, scope) => next(scope),
  childClosed: (_def, _child, scope) => next(scope),
};

function next(scope: Scope): Move {
  const paths = pathsToUndo(scope);
  const within = paths[scope.node.opened];
  if (within !== undefined) {
    const step = present(scope.find(within)?.step.compensate, `compensation for ${within}`);
    return { open: [{ key: String(scope.node.opened), step, within }] };
  }
  const left = paths.filter((_path, index) => scope.child(String(index))?.outcome?.error);
  if (left.length === 0) return completed(scope.payload(paths, 'The list of undone steps'));
  const named = left.slice(0, 20).join(', ') + (left.length > 20 ? ` and ${left.length - 20} more` : '');
  return { close: { state: 'failed', error: failure('agent-error', `Not undone: ${named}.`) } };
}

const listed = new WeakMap<object, string[]>();

/** The stack stands still by now, so it is listed once. */
function pathsToUndo({ undoable }: Scope): string[] {
  if (!undoable) return [];
  const paths = listed.get(undoable) ?? [...newestFirst(undoable)];
  listed.set(undoable, paths);
  return paths;
}
