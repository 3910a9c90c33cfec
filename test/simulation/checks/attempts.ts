import { DEFAULT_NAMESPACE, type TaskMessage, type Verdict } from '#contracts';
import { attemptId, type RunEvent } from '#engine';
import type { Move } from '../cast/minds/move.js';
import type { World } from '../world.js';
import type { Check } from './ledger.js';
import type { Trace } from './trace.js';
import { endsAttempt, hasResult, type TracedAttempt, verdictOn } from './traced-node.js';

/** Promises 3 and 4, from the stored events, the messages, and the agents' own log of executions. */
export class AttemptCheck implements Check {
  private readonly clearedNonces = new Set<string>();
  private readonly executions = new Set<string>();
  /** Each attempt's id with each output that its agent has meant to give. */
  private readonly outputs = new Set<string>();
  private readonly tasksByKey = new WeakMap<Trace, Map<string, string>>();

  constructor(private readonly world: World) {}

  event(trace: Trace, event: RunEvent): void {
    const flaw = flawOf(trace, event) ?? this.flawOfOutput(trace, event);
    if (flaw) this.world.fail(3, `The task "${event.node}" of ${trace.id} ${flaw}, at event ${event.seq}.`);
    if (event.type === 'task-acked') this.clearedNonces.add(event.data.nonce);
    if (event.type !== 'task-acked' && event.type !== 'task-dispatched') return;
    for (let run: Trace | undefined = trace; run; run = run.parent) {
      if (!run.closed && !run.parent?.abandoned.has(run.id)) continue;
      this.world.fail(
        4,
        `"${event.node}" of ${trace.id} was cleared after ${run.id} had been canceled or closed.`,
      );
    }
  }

  sent(trace: Trace, attempt: TracedAttempt, { idempotencyKey: key }: TaskMessage): void {
    // A step that a person has had tried again is still the same piece of work.
    const { events, generation } = attempt.node;
    const task = `${events[0]?.node.replace(/\/try-\d+/g, '/try') ?? ''} ${generation}`;
    const tasks = this.tasksByKey.get(trace) ?? new Map<string, string>();
    this.tasksByKey.set(trace, tasks);
    for (const [otherKey, other] of tasks) {
      if ((otherKey === key) === (other === task)) continue;
      this.world.fail(
        3,
        `In ${trace.id}, "${task}" has the idempotency key ${key}, and "${other}" ${otherKey}.`,
      );
    }
    tasks.set(key, task);
  }

  verdictPublished({ id, verdict, nonce = '' }: Verdict): void {
    if (verdict === 'go' && !this.clearedNonces.has(nonce))
      this.world.fail(3, `The attempt ${id} got a go for the nonce ${nonce}, whose ack is not committed.`);
  }

  /** @param hasGo Whether its host has been sent a `go` for an ack of its own. */
  executed({ id, token }: TaskMessage, hasGo: boolean): void {
    if (!hasGo) this.world.fail(3, `The attempt ${id} started without a go.`);
    if (this.executions.has(token)) this.world.fail(3, `The attempt ${id} started twice.`);
    this.executions.add(token);
  }

  meant({ id }: TaskMessage, move: Move): void {
    if (move.type === 'result') this.outputs.add(`${id} ${JSON.stringify(move.output)}`);
    if (move.type === 'handoff') this.outputs.add(`${id} ${JSON.stringify(move.input)}`);
  }

  private flawOfOutput(trace: Trace, { type, node, data }: RunEvent): string | undefined {
    const { id: run, nodes } = trace;
    if (trace.isSettled(node)) return undefined;
    const { step, attempt, children = [] } = nodes.get(node) ?? {};
    if ((type !== 'step-closed' && type !== 'run-closed') || step?.kind !== 'task' || !data.output)
      return undefined;
    // Asked about an input that has expired, or about drift, a person can answer in the task's place.
    if (
      children.some(
        (review) => ['result-expired', 'drift'].includes(review.key) && verdictOn(review) === 'correct',
      )
    )
      return undefined;
    const id = attemptId({ namespace: DEFAULT_NAMESPACE, run, seq: attempt?.seq ?? 0 });
    const isOwn = hasResult(attempt) && this.outputs.has(`${id} ${data.output.text}`);
    return isOwn ? undefined : `counted ${data.output.text}, which its attempt ${id} did not give`;
  }
}

function flawOf(trace: Trace, event: RunEvent): string | undefined {
  const attempt = trace.nodes.get(event.node)?.attempt;
  if (!attempt) return undefined;
  // An interrupt also reaches a task that is between two attempts.
  if (endsAttempt(event) && attempt.end && (event.type !== 'task-interrupted' || hasResult(attempt)))
    return hasResult(attempt) ? 'went on after its result' : 'ended an attempt twice';
  switch (event.type) {
    case 'task-scheduled':
      if (hasResult(attempt)) return 'was tried again after its result';
      return attempt.end ? undefined : 'has two attempts at once';
    case 'task-acked':
    case 'task-dispatched':
      if (event.type === 'task-acked' && event.data.hash !== attempt.terms.hash)
        return 'began with a wrong hash';
      return (attempt.end ?? attempt.beganAtMs) ? 'cleared an attempt that had begun or ended' : undefined;
    default:
      return undefined;
  }
}
