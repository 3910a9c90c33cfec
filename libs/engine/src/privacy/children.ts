import { OUTBOX } from '../kernel/effects.js';
import { renderRun } from '../kernel/render.js';
import { nodeAt, type Run } from '../kernel/run.js';
import type { Outgoing } from '../machine.js';

/** What a run has sent, or is about to send, to the child runs that it gave up. */
export const cancelsOfChildren = (run: Run): Extract<Outgoing, { type: 'command' }>[] =>
  [...run.nodes.keys()].flatMap((path) => {
    const { child, openedSeq } = nodeAt(run, path);
    const outgoing =
      child?.canceledFor === undefined ? undefined : renderRun(run, OUTBOX.cancelChild(openedSeq), '');
    return outgoing?.type === 'command' ? outgoing : [];
  });
