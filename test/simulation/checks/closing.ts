import type { RunEvent } from '#engine';
import type { World } from '../world.js';
import type { Check, Ledger } from './ledger.js';
import type { Trace } from './trace.js';
import type { EventOf, TracedNode } from './traced-node.js';

/** How late a healed fleet may act on a deadline: a lost claim, a dead coordinator's presence, and slow patrols. */
const GRACE_MS = 12_000;

/** Promise 2: what is due happens, in time and not before it, and nothing closes without a reason. */
export class ClosingCheck implements Check {
  constructor(
    private readonly world: World,
    private readonly ledger: Ledger,
  ) {}

  event(trace: Trace, event: RunEvent): void {
    const isClosing = event.type === 'step-closed' || event.type === 'run-closed';
    const flaw = isClosing ? flawOfClosing(trace, event) : this.flawOfFailure(trace, event);
    if (flaw) this.world.fail(2, `"${event.node}" of ${trace.id} ${flaw}, at event ${event.seq}.`);
  }

  /** Call it now and then once the fleet is healed. */
  checkDeadlines(): void {
    const { clock, healedAtMs } = this.world;
    const demand = (dueAtMs: number | undefined, what: string): void => {
      const lateMs = clock.now() - Math.max(dueAtMs ?? Infinity, healedAtMs);
      if (lateMs > GRACE_MS) this.world.fail(2, `${what} is ${lateMs} ms overdue in a healed fleet.`);
    };
    for (const { id, ttl, nodes, terms, isFrozen } of this.ledger.open) {
      demand(ttl.deadlineMs, `The TTL of ${id}`);
      if (nodes.size === 0 && !isFrozen) demand(terms.startAtMs, `The start of ${id}`);
      for (const [path, { end, expiresAtMs, dueAtMs, pausedAtMs }] of nodes) {
        if (end || pausedAtMs !== undefined) continue;
        demand(expiresAtMs, `The TTL of "${path}" in ${id}`);
        demand(dueAtMs, `The timer, timeout or backoff of "${path}" in ${id}`);
      }
    }
  }

  private flawOfFailure(trace: Trace, event: RunEvent): string | undefined {
    if (event.type !== 'task-failed' || event.data.error.code !== 'lease-lapsed') return undefined;
    const { beganAtMs = Infinity, terms } = trace.nodes.get(event.node)?.attempt ?? {};
    if (event.at < beganAtMs + (terms?.leaseMs ?? 0)) return 'lost its lease early';
    return beganAtMs > this.world.healedAtMs ? 'lost its lease, though fleet and agent were well' : undefined;
  }
}

function hasWaitedInVain({ children }: TracedNode): boolean {
  const { opening, end } = children.at(-1) ?? {};
  return ['interrupted', 'drift'].includes(opening?.asking?.code ?? '') && end?.error?.code === 'ttl-expired';
}

function flawOfClosing(
  trace: Trace,
  { data, node: path, at }: EventOf<'step-closed' | 'run-closed'>,
): string | undefined {
  const node = trace.nodes.get(path);
  if (data.state !== 'completed' && data.state !== 'skipped' && !(data.error.code && data.error.message))
    return 'closed without a reason';
  if (data.error?.code === 'quarantined') return `was quarantined: ${data.error.message}`;
  if (!node) return undefined;
  if (node.openChildren > 0) return `closed with ${node.openChildren} steps open within it`;
  if (node.attempt && !node.attempt.end) return 'closed with an attempt open';
  if (trace.isSettled(path) || (data.error && node.pausedAtMs !== undefined)) return undefined;
  if (node.step.kind === 'timer' && !data.error && at < (node.dueAtMs ?? 0)) return 'stopped waiting early';
  // A task that was interrupted or met drift fails with its review, if that expires.
  const isLeaf = ['task', 'timer', 'signal', 'review'].includes(node.step.kind) && !hasWaitedInVain(node);
  const expiresAtMs = Math.min(node.expiresAtMs ?? Infinity, path === '' ? trace.ttl.deadlineMs : Infinity);
  return isLeaf && data.error?.code === 'ttl-expired' && at < expiresAtMs ? 'expired early' : undefined;
}
