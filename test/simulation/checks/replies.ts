import { type Delivery, EXCHANGES } from '#bus';
import { isObject, type Json, type TaskReply, type Verdict } from '#contracts';
import type { World } from '../world.js';
import type { Ledger } from './ledger.js';
import { eventsOf } from './traced-node.js';

/** These say nothing that outlasts the moment. */
const FLEETING = new Set<unknown>(['heartbeat', 'progress', 'hello']);

const RECORDED_AS = {
  'note.add': 'note-added',
  'tool.record': 'tool-called',
  'trace.search': 'trace-read',
} as const;
type Keyed = 'task-checkpointed' | 'task-called' | (typeof RECORDED_AS)[keyof typeof RECORDED_AS];

interface Held {
  /** Undefined stands for what can't be read as a reply, and so can only be parked. */
  replies: (TaskReply | undefined)[];
  verdicts: Verdict[];
  isParked: boolean;
}

/** Promise 6, for one coordinator: before it acks a delivery, each reply in it is applied, answered or parked. */
export class ReplyCheck {
  private readonly held = new Map<Delivery, Held>();

  constructor(
    private readonly world: World,
    private readonly ledger: Ledger,
    private readonly isPosted: (draft: Json) => boolean,
  ) {}

  delivered(delivery: Delivery, isDeadLetter: boolean): void {
    if (!isDeadLetter && delivery.exchange !== EXCHANGES.replies) return;
    const replies = isDeadLetter ? [undefined] : repliesIn(delivery.body);
    this.held.set(delivery, { replies, verdicts: [], isParked: false });
  }

  answered(address: string, verdicts: Verdict[]): void {
    for (const [{ replyTo }, held] of this.held) if (replyTo === address) held.verdicts.push(...verdicts);
  }

  parked(body: Buffer): void {
    for (const [delivery, held] of this.held) held.isParked ||= delivery.body.equals(body);
  }

  requeued(delivery: Delivery): void {
    this.held.delete(delivery);
  }

  acked(delivery: Delivery): void {
    const held = this.held.get(delivery);
    this.held.delete(delivery);
    if (!held || held.isParked) return;
    for (const reply of held.replies) {
      if (reply && (FLEETING.has(reply.type) || isRefused(reply, held.verdicts) || this.isApplied(reply)))
        continue;
      const text = reply ? JSON.stringify(reply) : delivery.body.toString();
      this.world.fail(6, `This was acked, and neither applied, refused nor parked: ${text}`);
    }
  }

  private isApplied(reply: TaskReply): boolean {
    const found = this.ledger.attempt(reply.id);
    if (!found) return false;
    const { trace, attempt } = found;
    const { end, node } = attempt;
    // One that shows an earlier result to be stale can be set aside with it, or go to a person.
    const showsDrift = eventsOf(node, 'drift-detected').some(({ seq }) => seq - 1 === end?.seq);
    const isCounted = (output: Json): boolean =>
      showsDrift ||
      [node.end, node.held].some((one) => JSON.stringify(one?.output) === JSON.stringify(output));
    const has = (type: Keyed, key: string): boolean =>
      eventsOf(node, type).some(({ data }) => data.key === key);
    switch (reply.type) {
      case 'ack':
        return attempt.nonce === reply.nonce;
      case 'result':
        return end?.type === 'task-completed' && isCounted(reply.output);
      case 'handoff':
        return end?.type === 'task-handed-off' && end.data.to === reply.to && isCounted(reply.input);
      case 'suspend':
        return (
          end?.type === 'task-suspended' &&
          Object.keys(reply.requests).every((key) => end.data.requests.includes(key))
        );
      case 'checkpoint':
        return has('task-checkpointed', reply.key);
      case 'call':
        if (reply.op in RECORDED_AS) return has(RECORDED_AS[reply.op as keyof typeof RECORDED_AS], reply.key);
        // A run that closed or a task that was taken over meanwhile has no place to record it, and the board has.
        return (
          has('task-called', reply.key) ||
          ((trace.closed !== undefined || end?.type === 'task-canceled') && this.isPosted(reply.args))
        );
      case 'nack':
      case 'failure':
        return (
          attempt.end !== undefined &&
          'error' in attempt.end.data &&
          attempt.end.data.error?.code === reply.error.code
        );
      default:
        return false;
    }
  }
}

/** An `accepted` or a `go` is an answer only if it is true, so it must show in the trace. */
function isRefused({ id, type }: TaskReply, verdicts: Verdict[]): boolean {
  return verdicts.some((one) => one.id === id && one.type === type && one.error !== undefined);
}

function repliesIn(body: Buffer): Held['replies'] {
  try {
    const all = [JSON.parse(body.toString()) as unknown].flat();
    return all.map((one) =>
      isObject(one) && (one.id ?? one.instance) ? (one as unknown as TaskReply) : undefined,
    );
  } catch {
    return [undefined];
  }
}
