import type { CriticalStep } from '#definitions';
import { completed, failedWithin, type Pattern } from './pattern.js';

const ASKING = {
  code: 'critical',
  message: 'This step is critical, and starts only once a person has approved its input.',
};

/** Holds a step until a person has approved its input, or corrected it. No fallback can stand in for the person. */
export const critical: Pattern<CriticalStep> = {
  start: (def, scope) => ({
    open: [{ key: 'approval', step: def.approval, input: scope.node.input, asking: ASKING }],
  }),

  childClosed(def, child) {
    const { output } = child.outcome;
    if (!output) return failedWithin(child);
    return child.key === 'approval'
      ? { open: [{ key: 'action', step: def.body, input: output }] }
      : completed(output);
  },
};
