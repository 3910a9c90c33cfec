import { OUTBOX } from '../kernel/effects.js';
import { renderRun } from '../kernel/render.js';
import { nodesOf, type Run } from '../kernel/run.js';
import type { OutgoingCommand } from '../machine.js';

/** What a run has sent, or is about to send, to the child runs that it gave up. */
export const cancelsOfChildren = (run: Run): OutgoingCommand[] =>
  nodesOf(run).flatMap(({ child, openedSeq }) => {
    const outgoing =
      child?.canceledFor === undefined ? undefined : renderRun(run, OUTBOX.cancelChild(openedSeq), '');
    return outgoing?.type === 'command' ? outgoing : [];
  });
