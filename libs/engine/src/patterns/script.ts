import type { ScriptStep } from '#definitions';
import { completed, hasNoChildren, type Note, type Pattern } from './pattern.js';

/** Gives its input. Where that was made from agents' work, it first records that work as the script saw it. */
export const script: Pattern<ScriptStep> = {
  start(_def, scope) {
    const notes = (scope.node.opening.reads ?? []).flatMap((from): Note[] => {
      const { step, outcome } = scope.find(from) ?? {};
      const isAgentsWork = step && outcome?.output && scope.agentsOf(step).length > 0;
      return isAgentsWork ? [{ type: 'seam-crossed', data: { from, snapshot: outcome.output } }] : [];
    });
    return { notes, ...completed(scope.node.input) };
  },
  childClosed: hasNoChildren,
};
