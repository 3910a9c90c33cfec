import type { RunEvent } from '#engine';
import type { World } from '../world.js';
import type { Check, Ledger } from './ledger.js';
import type { Trace } from './trace.js';
import { eventsOf } from './traced-node.js';

/** Promise 7, as far as a trace can show it by itself: it is in order, and causes sort before effects. */
export class OrderCheck implements Check {
  constructor(
    private readonly world: World,
    private readonly ledger: Ledger,
  ) {}

  event(trace: Trace, event: RunEvent): void {
    const flaw = this.flawOf(trace, event);
    if (flaw) this.world.fail(7, `Event ${event.seq} of ${trace.id}, ${event.type}, ${flaw}.`);
  }

  private flawOf(trace: Trace, event: RunEvent): string | undefined {
    const last = trace.events.at(-1);
    if (trace.closed) return 'follows run-closed';
    if (event.seq !== (last?.seq ?? 0) + 1) return `follows event ${last?.seq ?? 0}`;
    if (last && event.hlc <= last.hlc) return `is stamped ${event.hlc}, after ${last.hlc}`;
    if (event.cause >= event.seq) return `names the later event ${event.cause} as its cause`;
    const cause = this.causeInOtherRun(trace, event);
    if (cause && cause.hlc >= event.hlc)
      return `is stamped ${event.hlc}, and its cause, ${cause.type}, ${cause.hlc}`;
    const isOpening = event.type === 'step-opened' || event.type === 'step-skipped';
    if (isOpening && trace.nodes.has(event.node)) return `opens "${event.node}" again`;
    if (event.type === 'step-closed' && trace.nodes.get(event.node)?.end)
      return `closes "${event.node}" again`;
    return undefined;
  }

  private causeInOtherRun({ id, parent, nodes }: Trace, event: RunEvent): RunEvent | undefined {
    if (event.type === 'run-submitted')
      return parent?.events.find((one) => one.type === 'child-started' && one.data.run === id);
    const node = nodes.get(event.node);
    if (event.type !== 'child-reported' || !node) return undefined;
    const child = this.ledger.traces.get(eventsOf(node, 'child-started')[0]?.data.run ?? '');
    return child?.events[event.data.childSeq - 1];
  }
}
