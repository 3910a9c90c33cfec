import type { Retrospective } from '#contracts';
import type { Event, RunEvent } from '#engine';
import type { World } from '../world.js';
import type { Check } from './ledger.js';
import { isVerifier } from './patterns/held-out.js';
import type { Trace } from './trace.js';
import { endsAttempt, eventsOf } from './traced-node.js';

/** Notes and tool calls count once, no reading finds a verifier's, and each turn's calls are summed once. */
export class RecordCheck implements Check {
  /** By the id of its report: how many calls a turn made that has ended, and has yet to be summed. */
  private readonly unsummed = new Map<string, number>();
  private readonly heldOut = new Set<string>();

  constructor(private readonly world: World) {}

  event(trace: Trace, event: RunEvent): void {
    const node = trace.nodes.get(event.node);
    if (!node?.attempt) return;
    const { seq: attemptSeq } = node.attempt;
    const inAttempt = ({ seq }: RunEvent): boolean => seq > attemptSeq && seq < event.seq;
    if (endsAttempt(event) && !node.events.some((one) => inAttempt(one) && endsAttempt(one))) {
      const { length } = eventsOf(node, 'tool-called').filter(inAttempt);
      const stamp = node.events.find(({ seq }) => seq === attemptSeq)?.hlc;
      if (length > 0) this.unsummed.set(`${trace.id}:${stamp}`, length);
    }
    if (event.type !== 'note-added' && event.type !== 'tool-called' && event.type !== 'trace-read') return;
    this.world.count('outcome', `event ${event.type}`);
    if (isVerifier(node)) this.heldOut.add(`${trace.id}#${event.seq}`);
    const fromSeq = event.type === 'note-added' ? lastTakeover(trace) : attemptSeq;
    if (
      eventsOf(node, event.type).some(
        ({ seq, data }) => seq > fromSeq && seq < event.seq && data.key === event.data.key,
      )
    )
      this.world.fail(
        3,
        `Event ${event.seq} of ${trace.id} records the key ${event.data.key} a second time.`,
      );
    const betrayed =
      event.type === 'trace-read' && event.data.found.find((pointer) => this.heldOut.has(pointer));
    if (betrayed)
      this.world.fail('verify', `Event ${event.seq} of ${trace.id} found ${betrayed}, a verifier's.`);
  }

  otherEvent(log: string, { type, data }: Event): void {
    if (type !== 'retrospective-added') return;
    const { id, retrospective } = data as { id: string; retrospective: Retrospective };
    const calls = this.unsummed.get(id);
    if (calls !== retrospective.calls)
      this.world.fail(
        3,
        `${log} adds ${retrospective.calls} calls of ${id}, which has ${calls ?? 'none'} to add.`,
      );
    this.unsummed.delete(id);
  }

  leftovers(): string[] {
    return Array.from(this.unsummed.keys(), (id) => `the retrospective of ${id}`);
  }
}

/** A task that a person has had done again is new work, with notes of its own. */
const lastTakeover = ({ nodes }: Trace): number =>
  Math.max(
    0,
    ...[...nodes.values()].flatMap((node) => eventsOf(node, 'step-taken-over').map(({ seq }) => seq)),
  );
