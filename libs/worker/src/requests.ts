import { type Answer, quoted, TaskError, type Verdict } from '#contracts';
import { enclosingStep } from './checkpoints.js';
import { loggable } from './discretion.js';
import type { Keys } from './keys.js';
import type { JsonText } from './reply-batcher.js';
import { payloadOrThrow } from './to-payload.js';
import { refusalOf, type Turn } from './turn.js';

interface Open {
  /** `"key":{…}` */
  member: JsonText;
  /** An open request can only fail. Its answer goes to the next turn. */
  fail: (reason: TaskError | Promise<never>) => void;
}

/** What one attempt has asked for and has no answer to, and the suspend that takes it to the coordinator. */
export class Requests {
  private readonly open = new Map<string, Open>();
  private isSuspending = false;

  constructor(
    private readonly turn: Turn,
    private readonly keys: Keys,
  ) {}

  get isEmpty(): boolean {
    return this.open.size === 0;
  }

  /** Claims the key, and gives its answer if an earlier turn has asked. */
  begin(key: string): Answer | undefined {
    const step = enclosingStep(this.turn);
    if (step !== undefined) {
      const message =
        `The request ${quoted(key)} is made inside the step ${quoted(step)}. A task suspends only between steps, ` +
        'so make it outside: its answer is recorded anyway.';
      throw new TaskError(message, { retryable: false });
    }
    this.keys.claim(key);
    const { answers } = this.turn.task;
    return answers && Object.hasOwn(answers, key) ? answers[key] : undefined;
  }

  /** Never resolves. It rejects if the request is refused, or if the attempt ends before it is sent. */
  suspendFor(key: string, request: object): Promise<never> {
    const { text, bytes } = payloadOrThrow(request, `request(${quoted(key)})`, this.turn.context.limits);
    const name = `${JSON.stringify(key)}:`;
    const member = { text: name + text, bytes: Buffer.byteLength(name) + bytes };
    return new Promise((resolve, reject) => {
      const fail: Open['fail'] = (reason) => (reason instanceof Error ? reject(reason) : resolve(reason));
      this.open.set(key, { member, fail });
      if (!this.isSuspending) void this.suspend();
    });
  }

  private async suspend(): Promise<void> {
    const { turn } = this;
    this.isSuspending = true;
    await turn.letHandlerRun();
    while (this.open.size > 0 && !turn.isOver) {
      await (turn.isQuiet ? this.send() : turn.changed());
      await turn.letHandlerRun();
    }
    this.isSuspending = false;
    for (const { fail } of this.open.values()) fail(turn.ended());
    this.open.clear();
  }

  private async send(): Promise<void> {
    const { keys, requests } = this.nextBatch();
    const verdict = await this.turn.depart({ type: 'suspend' }, requests);
    // Without a verdict it may have been accepted, so the handler must not hear of a failure.
    if (!verdict) for (const key of keys) this.open.delete(key);
    else if (!this.turn.isOver) this.refuse(keysAtFault(keys, verdict), verdict);
  }

  private refuse(keys: string[], verdict: Verdict): void {
    const { context, task } = this.turn;
    context.logger.warn({ id: task.id, keys, ...loggable(task, verdict.error) }, 'A request was refused');
    for (const key of keys) {
      this.open.get(key)?.fail(refusalOf(verdict));
      this.open.delete(key);
    }
  }

  /** As many as fit in one reply. The next turn asks for the others again. */
  private nextBatch(): { keys: string[]; requests: JsonText } {
    const { maxPayloadBytes } = this.turn.context.limits;
    const keys: string[] = [];
    const texts: string[] = [];
    let bytes = 1;
    for (const [key, { member }] of this.open) {
      if (keys.length > 0 && bytes + member.bytes + 1 > maxPayloadBytes) break;
      keys.push(key);
      texts.push(member.text);
      bytes += member.bytes + 1;
    }
    return { keys, requests: { text: `{${texts.join(',')}}`, bytes } };
  }
}

/** Never none, or the same suspend would be sent for ever. */
const keysAtFault = (keys: string[], { key }: Verdict): string[] =>
  key !== undefined && keys.includes(key) ? [key] : keys;
