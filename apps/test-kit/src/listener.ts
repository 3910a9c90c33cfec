import type { Delivery } from '#bus';
import {
  decodeReplies,
  failure,
  type Json,
  messageOf,
  Refusal,
  type TaskReply,
  type Verdict,
} from '#contracts';
import { asJson } from './checked.js';
import type { RunAgentOptions, TaskOutcome } from './run-agent.js';

export const ATTEMPT_ID = 'attempt-1';
const CANCELED = failure('canceled', 'The test canceled it.');

/** Stands where the coordinator would: it agrees to everything, and notes it. */
export class Listener {
  readonly outcome: TaskOutcome;
  readonly ended: Promise<void>;
  private resolve!: () => void;
  private isOver = false;
  /** The worker's, once the task is cleared. */
  private address: string | undefined;

  constructor(
    private readonly options: RunAgentOptions,
    private readonly send: (address: string, verdict: Verdict) => void,
  ) {
    this.outcome = { state: 'canceled', progress: [], saved: { ...options.saved }, calls: [] };
    this.ended = new Promise((resolve) => (this.resolve = resolve));
  }

  readonly cancel = (): void => {
    if (this.address === undefined || this.isOver) return;
    this.send(this.address, { id: ATTEMPT_ID, type: 'heartbeat', verdict: 'stop', error: CANCELED });
    this.end({ state: 'canceled' });
  };

  async hear(delivery: Delivery): Promise<void> {
    const replies = decodeReplies(delivery.body);
    const { replyTo = '' } = delivery;
    for (const reply of replies instanceof Refusal ? [] : replies) {
      if (reply.type === 'invalid') this.end({ state: 'failed', error: reply.error });
      if (reply.type === 'invalid' || reply.type === 'hello') continue;
      const { id, type, nonce, key } = reply as TaskReply & Pick<Verdict, 'nonce' | 'key'>;
      const answer = await this.note(reply);
      this.send(replyTo, { id, type, nonce, key, verdict: 'accepted', ...answer });
      if (answer?.verdict !== 'go') continue;
      this.address = replyTo;
      if (this.options.signal?.aborted) this.cancel();
    }
    delivery.ack();
  }

  /** Gives what makes the verdict other than a plain `accepted`. */
  private async note(reply: TaskReply): Promise<Partial<Verdict> | undefined> {
    const { outcome } = this;
    if ('usage' in reply && reply.usage) outcome.usage = reply.usage;
    switch (reply.type) {
      case 'ack':
        return { verdict: 'go' };
      case 'call':
        return this.call(reply.key, reply.op, reply.args);
      case 'heartbeat':
        break;
      case 'progress':
        outcome.progress.push(reply.data);
        break;
      case 'checkpoint':
        outcome.saved = { ...outcome.saved, [reply.key]: reply.value };
        break;
      case 'result':
        this.end({ state: 'completed', output: reply.output, declaration: reply.declaration });
        break;
      case 'suspend':
        this.end({ state: 'suspended', requests: reply.requests });
        break;
      case 'handoff':
        this.end({ state: 'handed-off', handoff: { to: reply.to, input: reply.input } });
        break;
      case 'nack':
      case 'failure': {
        const retryable = reply.type === 'nack' || reply.retryable !== false;
        this.end({ state: 'failed', error: reply.error, retryable, retryAfterMs: reply.retryAfterMs });
      }
    }
    return undefined;
  }

  private async call(key: string, op: string, args: Json): Promise<Partial<Verdict>> {
    const { onCall = () => ({ id: key }) } = this.options;
    this.outcome.calls.push({ op, args });
    try {
      return { result: asJson(await onCall(op, args)) };
    } catch (error) {
      return { verdict: 'refused', error: failure('invalid-request', messageOf(error)) };
    }
  }

  private end(ending: Partial<TaskOutcome>): void {
    // Through JSON, so that what was not said is absent.
    if (!this.isOver) Object.assign(this.outcome, asJson(ending));
    this.isOver = true;
    this.resolve();
  }
}
