import {
  type Failure,
  type TaskMessage,
  TaskError,
  type Usage,
  type Verdict,
  type WorldModel,
} from '#contracts';
import { endsAttempt, type WorkerContext } from './context.js';
import type { Question, ReplyPath } from './pending-replies.js';
import type { JsonText } from './reply-batcher.js';

export type Departure = 'suspended' | 'handed-off';

/** What a turn needs of the attempt that it belongs to. */
export interface TurnOwner {
  readonly usage: Usage | undefined;
  readonly worldModel: WorldModel | undefined;
  /** The coordinator has accepted a suspend or a handoff. */
  leave(outcome: Departure): void;
  /** The coordinator has said that the attempt is over. */
  stop(cause: Failure | undefined): void;
}

/** A new one each time: one that is shared would keep every handler that ever awaited it. */
const forever = (): Promise<never> => new Promise(() => undefined);

export const refusalOf = ({ error }: Verdict): TaskError =>
  new TaskError(error?.message ?? 'It was refused.', { code: error?.code, retryable: false });

/**
 * Keeps a handler's steps, calls, suspends and handoffs from crossing each other.
 *
 * A suspend or a handoff is a departure: it ends the attempt if it is accepted, and changes nothing if it is refused.
 * Until its verdict nobody knows which, so nothing else begins, and a `stop` is put aside, since the departure itself
 * may be what caused it.
 */
export class Turn {
  private readonly unanswered = new Set<Question>();
  private readonly inProgress = { step: 0, call: 0 };
  private readonly waiters: (() => void)[] = [];
  private departures = 0;
  private isDeparting = false;
  private stopPutAside: { cause: Failure | undefined } | undefined;
  private end: TaskError | 'suspended' | undefined;

  constructor(
    readonly context: WorkerContext,
    readonly task: TaskMessage,
    private readonly path: ReplyPath,
    private readonly owner: TurnOwner,
  ) {}

  get isOver(): boolean {
    return this.end !== undefined;
  }

  /** Whether a suspend now would lose no work. */
  get isQuiet(): boolean {
    return this.inProgress.step === 0 && this.isAnswered;
  }

  /** Whether the coordinator has answered every call and departure. */
  get isAnswered(): boolean {
    return this.inProgress.call === 0 && !this.isDeparting;
  }

  /** Resolves when some work or a departure has ended, or the attempt has. */
  changed(): Promise<void> {
    return new Promise((resolve) => this.waiters.push(resolve));
  }

  /** Resolves once the handler has had its chance to ask for more, to begin its next step, or to throw. */
  letHandlerRun(): Promise<void> {
    return new Promise((resolve) => this.context.clock.defer(resolve));
  }

  /** What is left for a handler whose attempt is over: the reason, or after a suspend, silence. */
  ended(): Promise<never> {
    return this.end instanceof Error ? Promise.reject(this.end) : forever();
  }

  async work<Value>(kind: 'step' | 'call', work: () => Promise<Value>): Promise<Value> {
    while (this.isDeparting) await this.changed();
    if (this.isOver) return this.ended();
    this.inProgress[kind] += 1;
    try {
      return await work();
    } finally {
      this.inProgress[kind] -= 1;
      this.notify();
    }
  }

  /** Gives the verdict, if the attempt goes on after it. */
  async ask(question: Question, payload: JsonText): Promise<Verdict> {
    const verdict = this.isOver ? undefined : await this.send(question, payload);
    if (verdict && endsAttempt(verdict)) this.owner.stop(verdict.error);
    return verdict && !this.isOver ? verdict : this.ended();
  }

  /** Call it only while the turn is answered. Gives the verdict, unless the attempt ended without one. */
  async depart(
    reply: { type: 'suspend' } | { type: 'handoff'; to: string },
    payload: JsonText,
  ): Promise<Verdict | undefined> {
    const { owner } = this;
    const { id, token } = this.task;
    this.isDeparting = true;
    // It tells the verdict from a late copy of the one on an earlier departure.
    const nonce = String(++this.departures);
    const belief = reply.type === 'handoff' && { worldModel: owner.worldModel };
    const verdict = await this.send({ id, token, nonce, usage: owner.usage, ...reply, ...belief }, payload);
    this.isDeparting = false;
    if (verdict?.verdict === 'accepted') owner.leave(reply.type === 'suspend' ? 'suspended' : 'handed-off');
    else if (this.stopPutAside) owner.stop(this.stopPutAside.cause);
    else if (verdict && endsAttempt(verdict)) owner.stop(verdict.error);
    this.notify();
    return verdict;
  }

  /** Whether the stop has to wait for a departure's verdict. */
  putsAside(cause: Failure | undefined): boolean {
    if (this.isDeparting) this.stopPutAside = { cause };
    return this.isDeparting;
  }

  close(end: TaskError | 'suspended'): void {
    this.end = end;
    for (const question of this.unanswered) this.context.pending.withdraw(question);
    this.notify();
  }

  private async send(question: Question, payload: JsonText): Promise<Verdict | undefined> {
    this.unanswered.add(question);
    const verdict = await this.context.pending.ask(this.path, question, payload);
    this.unanswered.delete(question);
    return verdict;
  }

  private notify(): void {
    for (const wake of this.waiters.splice(0)) wake();
  }
}
