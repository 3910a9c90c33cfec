import type { Limits, TaskMessage } from '#contracts';
import type { RunEvent } from '#engine';
import type { World } from '../../world.js';
import type { Check } from '../ledger.js';
import type { Trace } from '../trace.js';
import { type EventOf, eventsOf, type TracedAttempt, type TracedNode } from '../traced-node.js';
import { type Flaw, isSame } from './rules.js';

const TURNING = new Set<RunEvent['type']>(['task-scheduled', 'task-suspended', 'task-interrupted']);

const holdsPlace = ({ end, events }: TracedNode): boolean =>
  !end && events.findLast(({ type }) => TURNING.has(type))?.type === 'task-scheduled';

/** A task that is suspended or interrupted costs nothing meanwhile, and its next turn hears all that happened, once. */
export class TurnCheck implements Check {
  constructor(
    private readonly world: World,
    private readonly limits: Limits,
  ) {}

  event(trace: Trace, event: RunEvent): void {
    const node = trace.nodes.get(event.node);
    const flaw = node && this.flawOf(trace, node, event);
    const pattern = node && eventsOf(node, 'task-interrupted').length > 0 ? 'interrupt' : 'delegation';
    if (flaw) this.world.fail(pattern, `"${event.node}" of ${trace.id} ${flaw}, at event ${event.seq}.`);
  }

  sent(_trace: Trace, attempt: TracedAttempt, task: TaskMessage): void {
    const { node } = attempt;
    const before = { ...node, events: node.events.filter(({ seq }) => seq < attempt.seq) };
    const answers = eventsOf(before, 'request-answered').map(({ data: { key, state, output, error } }) => [
      key,
      output ? { state, output: output.value } : { state, error },
    ]);
    if (!isSame(Object.entries(task.answers ?? {}), answers))
      this.world.fail('delegation', `${task.id} came with the answers ${JSON.stringify(task.answers)}.`);
    const told = eventsOf(before, 'task-instructed').map(({ data }) => data.instructions.value);
    if (told.length > 0 && !isSame(task.instructions?.slice(-told.length), told))
      this.world.fail(
        'interrupt',
        `${task.id} came with the instructions ${JSON.stringify(task.instructions)}.`,
      );
    if (
      !isSame(task.input, node.opening?.input.value) ||
      (task.history && node.opening?.thread === undefined)
    )
      this.world.fail('seam', `${task.id} came with more than its own input.`);
  }

  private flawOf(trace: Trace, node: TracedNode, event: RunEvent): Flaw {
    switch (event.type) {
      case 'task-queued': {
        const held = [...trace.nodes.values()].filter(holdsPlace).length;
        return (
          held < this.limits.runConcurrency && `was queued behind only ${held} tasks that are not suspended`
        );
      }
      case 'task-scheduled': {
        const asked = eventsOf(node, 'task-suspended').flatMap(({ data }) => data.requests);
        if (node.openChildren > 0 || asked.length !== eventsOf(node, 'request-answered').length)
          return 'went on before all that it waited for had ended';
        const failures = eventsOf(node, 'task-failed').length;
        return (
          event.data.attempt !== failures + 1 &&
          `has attempt ${event.data.attempt} after ${failures} failures`
        );
      }
      case 'request-answered':
        return flawOfAnswer(node, event.data);
      default:
        return undefined;
    }
  }
}

function flawOfAnswer(
  node: TracedNode,
  { key, state, output, error }: EventOf<'request-answered'>['data'],
): Flaw {
  if (eventsOf(node, 'request-answered').some(({ data }) => data.key === key))
    return `got a second answer to ${key}`;
  const { end } = node.children.find(({ opening }) => opening?.request === key) ?? {};
  // Only an interrupt cancels a request and leaves its task open.
  const code = end?.state === 'canceled' ? 'interrupted' : end?.error?.code;
  const isTrue = isSame([state, output?.value, error?.code], [end?.state, end?.output, code]);
  return !isTrue && `got another answer to ${key} than ${JSON.stringify(end)}`;
}
