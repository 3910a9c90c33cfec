import { type Belief, isObject, type Payload, quoted } from '#contracts';
import type { EventOf } from '../kernel/events.js';
import type { Node } from '../kernel/node.js';
import type { Run } from '../kernel/run.js';
import { authorOfOutput } from './authors.js';
import { differingFields } from './discretion.js';
import { blameOn, causeWith, type Description, type Finding } from './findings.js';

/** What was wrong in the run that is rewound. The new run carries it, so the two are committed together. */
export type Fault = Description & { beganAtMs: number };

export type Grounds = { output: Payload } | { recalled: Omit<Belief, 'of'> };

export function faultAt(run: Run, node: Node, grounds: Grounds): Fault {
  const found = { ...blameOn(run, authorOfOutput(run, node))(), beganAtMs: node.openedAt };
  if ('recalled' in grounds) {
    const { name, version } = grounds.recalled;
    const cause = `It worked from version ${quoted(version)} of the source ${quoted(name)}, which was recalled.`;
    return { kind: 'recall', ...found, cause, source: name };
  }
  const fields = differingFields(run, node.outcome?.output, grounds.output);
  return { kind: 'rewind', ...found, cause: causeWith('A rewind corrected its output', fields), fields };
}

export function findingOfRewind({
  data: { fault, rewindOf },
}: EventOf<'run-submitted'>): Finding | undefined {
  // Of an erased run's fault, only a word is left.
  if (!fault || !rewindOf || !isObject(fault)) return undefined;
  const { beganAtMs, ...description } = fault as Fault;
  return { beganAtMs, describe: () => ({ ...description, run: rewindOf.run, step: rewindOf.step }) };
}
