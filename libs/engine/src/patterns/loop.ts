import { Refusal } from '#contracts';
import type { LoopStep } from '#definitions';
import { completed, failedWithin, type Move, type Pattern } from './pattern.js';

/** Runs the body again and again, in passes numbered from 1, until the condition holds. */
export const loop: Pattern<LoopStep> = {
  start: (def) => pass(def, 1),

  childClosed(def, child, scope) {
    const {
      key,
      outcome: { output },
    } = child;
    if (!output) return failedWithin(child, `Pass ${key}`);
    const isDone = scope.evaluate(def.until, 'until', key).value;
    if (typeof isDone !== 'boolean') throw new Refusal('expression-error', 'until must give true or false.');
    if (isDone) return completed(output);
    if (Number(key) < def.max) return pass(def, Number(key) + 1);
    throw new Refusal(
      'round-limit',
      `until was still false after ${def.max} passes, which is the loop's max.`,
    );
  },

  variable(name, key, view) {
    if (name === 'previous') return view.child(String(Number(key) - 1))?.outcome?.output?.value ?? null;
    return name === 'pass' ? Number(key) : undefined;
  },
};

const pass = (def: LoopStep, number: number): Move => ({ open: [{ key: String(number), step: def.body }] });
