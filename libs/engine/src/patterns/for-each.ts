import { type Failure, failure, type Json, Refusal } from '#contracts';
import type { ForEachStep } from '#definitions';
import { completed, failedWithin, type Move, type Pattern, type Scope, type View } from './pattern.js';

/** Runs the body for each item, a window of them at a time, and gives the results in order. */
export const forEach: Pattern<ForEachStep> = {
  start(def, scope) {
    const { length } = itemsOf(scope);
    const { maxRunTasks } = scope.limits;
    if (length > maxRunTasks) {
      throw new Refusal(
        'limit-exceeded',
        `forEach has ${length} items, over the limit of ${maxRunTasks} tasks in a run.`,
      );
    }
    return advance(def, scope);
  },

  childClosed(def, child, scope) {
    const { error } = child.outcome;
    return !error || def.minSuccess !== undefined
      ? advance(def, scope, error)
      : failedWithin(child, `Item ${child.key}`);
  },

  variable(name, key, view) {
    if (name === 'item') return itemsOf(view)[Number(key)];
    return name === 'index' ? Number(key) : undefined;
  },
};

function itemsOf({ node }: View): Json[] {
  const items = node.input.value;
  if (Array.isArray(items)) return items;
  throw new Refusal(
    'expression-error',
    `forEach needs a list, and got ${items === null ? 'null' : typeof items}.`,
  );
}

function advance(def: ForEachStep, scope: Scope, lastError?: Failure): Move {
  const { length } = itemsOf(scope);
  const { opened, closed, completed: successes } = scope.node;
  const reachable = length - closed + successes;
  if (reachable < (def.minSuccess ?? 0)) {
    const counts = `At most ${reachable} of ${length} items can succeed, and minSuccess is ${def.minSuccess ?? 0}.`;
    const message = lastError ? `${counts} The last error: ${lastError.message}` : counts;
    return { close: { state: 'failed', error: failure('too-few-successes', message) } };
  }
  if (closed === length) return completed(scope.payload(results(def, scope), "The items' joint output"));
  const room = (def.concurrency ?? scope.limits.runConcurrency) - (opened - closed);
  const keys = Array.from({ length: Math.min(room, length - opened) }, (_, index) => String(opened + index));
  return { open: keys.map((key) => ({ key, step: def.body })) };
}

function results(def: ForEachStep, scope: Scope): Json[] {
  return itemsOf(scope).map((_item, index): Json => {
    const outcome = scope.child(String(index))?.outcome;
    const output = outcome?.output?.value ?? null;
    if (def.minSuccess === undefined) return output;
    return outcome?.error ? { error: { ...outcome.error } } : { output };
  });
}
