import {
  allows,
  type Answer,
  BLOB_ADDRESS_OP,
  type BlobAddress,
  formatDuration,
  type MailDraft,
  type MailMessage,
  mistakeIn,
  quoted,
  replySignal,
  rules,
  TaskError,
} from '#contracts';
import type { Task, TaskMail, TaskTopics } from './agent.js';
import { Keys } from './keys.js';
import { Records } from './records.js';
import { Requests } from './requests.js';
import { payloadOrThrow } from './to-payload.js';
import { refusalOf, type Turn } from './turn.js';

/** The wait for a reply outlasts its message by this much, so that the notice of expiry is what ends it. */
const EXPIRY_NOTICE_MS = 60_000;

const ignore = (): void => undefined;

/** A handler may ask for several things and await them in turn. One that is refused meanwhile is no crash. */
function awaitedLater<Value>(promise: Promise<Value>): Promise<Value> {
  promise.catch(ignore);
  return promise;
}

/** The parts of a `task` that involve others: requests, calls and the handoff. */
export class Cooperation {
  private readonly keys = new Keys('request');
  private readonly requests: Requests;
  private handoffs = 0;
  private knownRecords: Records | undefined;

  constructor(private readonly turn: Turn) {
    this.requests = new Requests(turn, this.keys);
  }

  readonly delegate: Task['delegate'] = (key, delegation) =>
    this.request(key, Object.assign({}, delegation, { type: 'delegate' }));

  readonly consult: Task['consult'] = (key, question) => this.request(key, { type: 'consult', question });

  readonly ask: Task['ask'] = (key, question, options) =>
    this.request(key, { type: 'ask', question, ttl: options?.ttl });

  readonly authorize: Task['authorize'] = (key, grant, options) =>
    allows(this.turn.task.authority?.grants, grant)
      ? awaitedLater(this.answer(key, () => Promise.resolve({ state: 'completed', output: true })))
      : this.request(key, { type: 'authorize', grant, reason: options?.reason, ttl: options?.ttl });

  readonly sleep: Task['sleep'] = (key, duration) =>
    awaitedLater(this.request(key, { type: 'wait', for: duration }).then(ignore));

  readonly waitFor: Task['waitFor'] = (key, signal, options) =>
    this.request(key, { type: 'wait', signal, ttl: options?.ttl });

  readonly handoff: Task['handoff'] = async (to, input) => {
    const { turn } = this;
    if (!rules.KEY.accepts(to)) {
      throw new TaskError(mistakeIn("A handoff's receiver", to, rules.KEY).message, { retryable: false });
    }
    const payload = payloadOrThrow(input, "The handoff's input", turn.context.limits);
    this.handoffs += 1;
    while (!turn.isAnswered) await turn.changed();
    this.handoffs -= 1;
    const verdict = turn.isOver ? undefined : await turn.depart({ type: 'handoff', to }, payload);
    if (verdict?.verdict === 'accepted') return;
    if (!verdict || turn.isOver) return turn.ended();
    throw refusalOf(verdict);
  };

  get records(): Records {
    return (this.knownRecords ??= new Records(this.turn, (key, op, args) => this.call(key, op, args)));
  }

  get mail(): TaskMail {
    return {
      unread: this.turn.task.mail ?? [],
      send: (key, draft) => this.call(key, 'mail.send', draft),
      reply: (key, { id }, draft) => this.call(key, 'mail.send', { ...draft, inReplyTo: id }),
      request: (key, draft) => awaitedLater(this.requestByMail(key, draft)),
    };
  }

  get topics(): TaskTopics {
    return {
      unread: this.turn.task.topics ?? [],
      publish: (key, topic, body) => this.call(key, 'topic.publish', { topic, body }),
    };
  }

  blobAddress(): Promise<BlobAddress> {
    return this.send(BLOB_ADDRESS_OP, BLOB_ADDRESS_OP, {});
  }

  /**
   * Resolves once the outcome of a handler that has ended can be sent, or the attempt is over without it.
   * What a handler asked for holds whether or not it awaited it. Only a throw drops its unsent requests.
   */
  async settled(ending: 'returned' | 'threw'): Promise<void> {
    const { turn, requests } = this;
    const isSettled = (): boolean =>
      turn.isAnswered && this.handoffs === 0 && (ending === 'threw' || requests.isEmpty);
    while (!turn.isOver && !isSettled()) {
      await turn.changed();
      if (ending === 'returned') await turn.letHandlerRun();
    }
  }

  private request<Output>(key: string, request: object): Promise<Answer<Output>> {
    return awaitedLater(this.answer(key, () => this.requests.suspendFor(key, request)));
  }

  private async answer<Output>(key: string, askAnew: () => Promise<Answer<Output>>): Promise<Answer<Output>> {
    if (this.turn.isOver) return this.turn.ended();
    const answer = this.requests.begin(key) as Answer<Output> | undefined;
    return answer ?? this.releasingOnFailure(key, askAnew);
  }

  private async requestByMail(key: string, draft: object): Promise<Answer<MailMessage>> {
    const answer = await this.answer<MailMessage>(key, async () => {
      const args: MailDraft = { act: 'request', ...draft, requiresReply: true, awaited: true };
      const { id, sentAt, expiresAt = sentAt } = await this.send<MailMessage>(key, 'mail.send', args);
      const ttl = formatDuration(Date.parse(expiresAt) - Date.parse(sentAt) + EXPIRY_NOTICE_MS);
      return this.requests.suspendFor(key, { type: 'wait', signal: replySignal(id), ttl });
    });
    const error = answer.output?.error;
    return error ? { state: 'failed', error } : answer;
  }

  private async call<Result>(key: string, op: string, args: object): Promise<Result> {
    if (this.turn.isOver) return this.turn.ended();
    this.keys.claim(key);
    return this.releasingOnFailure(key, () => this.send<Result>(key, op, args));
  }

  private send<Result>(key: string, op: string, args: object): Promise<Result> {
    const { turn } = this;
    const { id, token } = turn.task;
    const payload = payloadOrThrow(args, `${op}(${quoted(key)})`, turn.context.limits);
    return turn.work('call', async () => {
      const verdict = await turn.ask({ type: 'call', id, token, key, op }, payload);
      if (verdict.verdict !== 'accepted') throw refusalOf(verdict);
      return verdict.result as Result;
    });
  }

  private async releasingOnFailure<Value>(key: string, work: () => Promise<Value>): Promise<Value> {
    try {
      return await work();
    } catch (error) {
      this.keys.release(key);
      throw error;
    }
  }
}
