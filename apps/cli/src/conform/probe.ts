import type { Clock } from '#clock';
import { type Json, sha256, type TaskMessage, type TaskReply, type Verdict } from '#contracts';
import type { Heard } from './stand-in.js';

export type Ruling = Pick<Verdict, 'verdict' | 'error'>;

/** A reply as the checks see it. */
export interface Entry {
  reply: TaskReply;
  atMs: number;
  /** Absent if it was left unanswered. */
  ruling?: Ruling;
}

/** Says how to answer a reply, given those before it. Undefined plays a verdict that is lost. */
export type Script = (reply: TaskReply, earlier: readonly Entry[]) => Ruling | undefined;

export interface Terms {
  input: Json;
  leaseMs: number;
  timeoutMs: number;
}

/** Far more than an agent that keeps to the limits on progress sends in the default time. */
const MAX_ENTRIES = 100_000;

export const isOutcome = ({ type }: TaskReply): boolean =>
  type === 'result' || type === 'failure' || type === 'suspend' || type === 'handoff';

export const isSignOfLife = ({ type }: TaskReply): boolean => type === 'heartbeat' || type === 'progress';

/** One made-up attempt, and all that its consumer says about it. */
export class Probe {
  readonly body: Buffer;
  readonly hash: string;
  readonly entries: Entry[] = [];
  private onWake: (() => void) | undefined;

  constructor(
    private readonly clock: Clock,
    readonly id: string,
    readonly token: string,
    terms: Terms,
    private readonly script: Script,
  ) {
    const authority = { chain: ['muster conform'], grants: [] };
    const about = { id, token, run: 'conform', step: 'conform', attempt: 1, idempotencyKey: id, authority };
    const task: TaskMessage = { ...about, ...terms, shadow: true };
    // A consumer must ignore fields that it doesn't know. The spaces and the escape show up one that hashes
    // its own writing of the JSON, and the accent one that hashes text in another encoding.
    this.body = Buffer.from(`{ "futureField": "é\\u00e9", ${JSON.stringify(task).slice(1)}`);
    this.hash = sha256(this.body);
  }

  hear(reply: TaskReply, answer: Heard['answer']): void {
    const ruling = answer && this.script(reply, this.entries);
    if (this.entries.length < MAX_ENTRIES)
      this.entries.push({ reply: withoutPayload(reply), atMs: this.clock.now(), ruling });
    const { id, type } = reply;
    const nonce = 'nonce' in reply && type !== 'nack' ? reply.nonce : undefined;
    if (ruling) answer({ id, type, nonce, key: 'key' in reply ? reply.key : undefined, ...ruling });
    // As if another delivery of the task had been cleared.
    else if (type === 'ack') answer?.({ id, type, nonce: `not-${reply.nonce}`.slice(0, 64), verdict: 'go' });
  }

  /** Has `until` look again. */
  wake(): void {
    this.onWake?.();
  }

  /** Answers whether it came about in time. */
  until(hasComeAbout: (entries: readonly Entry[]) => boolean, limitMs: number): Promise<boolean> {
    return new Promise((resolve) => {
      const end = (isInTime: boolean): void => {
        cancel();
        this.onWake = undefined;
        resolve(isInTime);
      };
      const cancel = this.clock.after(limitMs, () => end(false));
      this.onWake = () => hasComeAbout(this.entries) && end(true);
      this.onWake();
    });
  }
}

/** No check reads a payload, and each can be megabytes. */
function withoutPayload(reply: TaskReply): TaskReply {
  const payloads = ['output', 'data', 'value', 'args', 'input'].filter((field) => field in reply);
  return { ...reply, ...Object.fromEntries(payloads.map((field) => [field, null])) };
}
