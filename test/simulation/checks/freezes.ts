import type { RunEvent } from '#engine';
import type { World } from '../world.js';
import type { Check } from './ledger.js';
import { type Flaw, isSame } from './patterns/rules.js';
import type { Standing } from './standing.js';
import type { Trace } from './trace.js';
import { agentAt, parentOf } from './traced-node.js';

/** Promise 4 for freezes, and the rules of a takeover. */
export class FreezeCheck implements Check {
  constructor(
    private readonly world: World,
    private readonly standing: Standing,
  ) {}

  event(trace: Trace, event: RunEvent): void {
    const node = trace.nodes.get(event.node);
    const [freeze] = this.standing.overTask(trace, node && agentAt(node));
    const where = `"${event.node}" of ${trace.id}`;
    if (freeze && (event.type === 'task-acked' || event.type === 'task-dispatched'))
      this.world.fail(4, `${where} was cleared under the freeze of the ${freeze.scope} ${freeze.target}.`);
    const flaw = this.flawOfFreeze(trace, event) ?? flawOfTakeover(trace, event);
    if (flaw) this.world.fail('freeze', `${where} ${flaw}, at event ${event.seq}.`);
  }

  private flawOfFreeze(trace: Trace, { type, node: path, data }: RunEvent): Flaw {
    const node = trace.nodes.get(path);
    const freezes = this.standing.overTask(trace, node && agentAt(node));
    const isRunHeld = this.standing.overRun(trace).length > 0 || trace.takeover !== undefined;
    switch (type) {
      case 'task-completed':
        return freezes.some(({ interrupts }) => interrupts) && 'gave a result after it was interrupted';
      case 'step-opened':
        // A running task can still ask for things, which are held in their turn.
        return isRunHeld && trace.nodes.get(parentOf(path))?.step.kind !== 'task' && 'opened in a frozen run';
      case 'child-started':
        return isRunHeld && 'started a child run while frozen';
      case 'run-resumed':
        return isRunHeld && 'resumed while a freeze or a takeover held it';
      case 'step-closed':
      case 'run-closed': {
        const isHeld = isRunHeld || (freezes.length > 0 && !node?.reuse);
        if (data.error?.message.endsWith("frozen after the freeze's TTL.") && node?.pausedAtMs !== undefined)
          return !isHeld && 'expired by a freeze that had been lifted';
        return isHeld && data.state === 'completed' ? 'passed its result on while frozen' : undefined;
      }
      default:
        return undefined;
    }
  }
}

function flawOfTakeover(trace: Trace, { type, node, data }: RunEvent): Flaw {
  if (type === 'step-taken-over') return !trace.isFrozen && 'was taken over in a run that is not frozen';
  if (type === 'takeover-closed') return trace.takeover !== 'compared' && 'closed a takeover uncompared';
  const given = trace.givenFor(node);
  if (!given) return undefined;
  if (type === 'task-scheduled') return 'was sent to its agent, though a person had settled it';
  if (type !== 'step-closed' || data.error) return undefined;
  return (
    !isSame([data.state, data.output?.value], [given.state, given.output]) &&
    'closed otherwise than a person said'
  );
}
