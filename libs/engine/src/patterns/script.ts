import type { ScriptStep } from '#definitions';
import { completed, hasNoChildren, type Pattern } from './pattern.js';

export const script: Pattern<ScriptStep> = {
  start: (_def, scope) => completed(scope.node.input),
  childClosed: hasNoChildren,
};
