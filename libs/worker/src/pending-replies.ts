import { backoffMs, type Cancel, type Clock, type Random } from '#clock';
import type { Logger, Verdict } from '#contracts';
import { type JsonText, encodeReply, type Envelope, type ReplyBatcher } from './reply-batcher.js';

/** The replies that are sent until they are answered. */
export type Question = Exclude<Envelope, { type: 'heartbeat' | 'progress' | 'hello' }>;

/** Where an attempt's replies go, and how often it must be heard from to keep its lease. */
export interface ReplyPath {
  route: string;
  heartbeatMs: number;
}

interface Pending {
  question: Question;
  path: ReplyPath;
  reply: JsonText;
  askedAtMs: number;
  sends: number;
  isStored: boolean;
  /** A coordinator took it, and could not read its run. So no copy waits in the broker. */
  isPutOff?: true;
  /** Set between sends, and absent while one is under way. */
  cancelResend?: Cancel;
  answered: Promise<Verdict | undefined>;
  answer: (verdict: Verdict | undefined) => void;
}

const FIRST_RESEND_MS = 1000;
/** For a copy that is safe in the broker, where more copies would only lengthen the coordinator's backlog. */
const SLOWEST_RESEND_MS = 30_000;

/** Past any of these the oldest outcome is given up. Unless a copy got through, its task then runs again. */
export const KEPT_OUTCOMES = { count: 100_000, bytes: 256 * 1024 * 1024, ageMs: 3_600_000 };

const isOutcome = ({ type }: Question): boolean => type === 'result' || type === 'failure';

/** The same for a reply and for the verdict on it, and for nothing else. */
function subjectOf({ type, id, nonce, key }: Pick<Verdict, 'type' | 'id' | 'nonce' | 'key'>): string {
  const isByNonce = type === 'ack' || type === 'suspend' || type === 'handoff';
  const detail = isByNonce ? nonce : type === 'checkpoint' || type === 'call' ? key : '';
  return `${type}\n${id}\n${detail ?? ''}`;
}

/** Keeps replies, and sends them again with backoff, until the coordinator has answered. */
export class PendingReplies {
  private readonly bySubject = new Map<string, Pending>();
  /** Oldest first. They outlive their slots, so unlike the others they need a bound of their own. */
  private readonly outcomes = new Set<Pending>();
  private outcomeBytes = 0;
  private unstored = 0;
  private onChange?: () => void;

  constructor(
    private readonly batcher: ReplyBatcher,
    private readonly clock: Clock,
    private readonly random: Random,
    private readonly logger: Logger,
  ) {}

  /** Resolves with the verdict, or with undefined if the reply was withdrawn or given up. */
  ask(path: ReplyPath, question: Question, payload?: JsonText): Promise<Verdict | undefined> {
    const subject = subjectOf(question);
    const asked = this.bySubject.get(subject);
    if (asked) return asked.answered;

    let answer!: Pending['answer'];
    const pending: Pending = {
      question,
      path,
      reply: encodeReply(question, payload),
      askedAtMs: this.clock.now(),
      sends: 0,
      isStored: false,
      answered: new Promise((resolve) => (answer = resolve)),
      answer,
    };
    this.bySubject.set(subject, pending);
    this.unstored += 1;
    void this.send(subject, pending);
    if (isOutcome(question)) this.keepOutcome(pending);
    return pending.answered;
  }

  /** Ignores a verdict on anything that is not pending here, such as an ack with another nonce. */
  answer(verdict: Verdict): void {
    const subject = subjectOf(verdict);
    const pending = this.bySubject.get(subject);
    if (pending && verdict.error?.code === 'key-unavailable') pending.isPutOff = true;
    else this.close(subject, verdict);
  }

  withdraw(question: Question): void {
    this.close(subjectOf(question), undefined);
  }

  /** For after a reconnect: verdicts on the old connection are lost. */
  resendAll(): void {
    for (const [subject, pending] of this.bySubject) {
      pending.sends = 0;
      if (pending.cancelResend) void this.send(subject, pending);
    }
  }

  /** Resolves once each reply is answered, or for `stored`, at least safe in the broker. One caller at a time. */
  whenAll(state: 'stored' | 'answered'): Promise<void> {
    return new Promise((resolve) => {
      this.onChange = () => {
        if ((state === 'stored' ? this.unstored : this.bySubject.size) === 0) resolve();
      };
      this.onChange();
    });
  }

  giveUpAll(): void {
    if (this.unstored > 0) this.logger.warn({ replies: this.unstored }, 'Stopped with replies unsent');
    for (const subject of this.bySubject.keys()) this.close(subject, undefined);
  }

  private async send(subject: string, pending: Pending): Promise<void> {
    const { question, path } = pending;
    pending.cancelResend?.();
    pending.cancelResend = undefined;
    const isStored = await this.batcher.send(path.route, pending.reply);
    if (this.bySubject.get(subject) !== pending) return;

    if (isStored && !pending.isStored) {
      pending.isStored = true;
      this.unstored -= 1;
      this.onChange?.();
    }
    if (isOutcome(question) && this.clock.now() - pending.askedAtMs > KEPT_OUTCOMES.ageMs) {
      this.giveUp(pending, 'It has waited too long.');
      return;
    }

    // A lost `go` or a lost outcome has to be made good before the lease lapses.
    const maxMs =
      isStored && !pending.isPutOff && question.type !== 'ack' ? SLOWEST_RESEND_MS : path.heartbeatMs;
    pending.sends += 1;
    const delayMs = backoffMs(this.random, pending.sends, Math.min(FIRST_RESEND_MS, path.heartbeatMs), maxMs);
    pending.cancelResend = this.clock.after(delayMs, () => void this.send(subject, pending));
  }

  private keepOutcome(pending: Pending): void {
    this.outcomes.add(pending);
    this.outcomeBytes += pending.reply.bytes;
    while (this.outcomes.size > KEPT_OUTCOMES.count || this.outcomeBytes > KEPT_OUTCOMES.bytes) {
      const [oldest = pending] = this.outcomes;
      this.giveUp(oldest, 'Too many outcomes are waiting.');
    }
  }

  private giveUp({ question, isStored }: Pending, reason: string): void {
    this.logger.error({ id: question.id, type: question.type, isStored, reason }, 'Gave up on a reply');
    this.withdraw(question);
  }

  private close(subject: string, verdict: Verdict | undefined): void {
    const pending = this.bySubject.get(subject);
    if (!pending) return;
    this.bySubject.delete(subject);
    if (this.outcomes.delete(pending)) this.outcomeBytes -= pending.reply.bytes;
    if (!pending.isStored) this.unstored -= 1;
    pending.cancelResend?.();
    pending.answer(verdict);
    this.onChange?.();
  }
}
