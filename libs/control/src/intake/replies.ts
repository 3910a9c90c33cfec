import { busOf, type Message } from '#bus';
import { isStamp } from '#clock';
import {
  BLOB_ADDRESS_OP,
  decodeReplies,
  DEFAULT_NAMESPACE,
  type Failure,
  formatTime,
  HEADERS,
  type InvalidReply,
  isReadOp,
  Payload,
  type ProgressReply,
  Refusal,
  TASK_STATE_OP,
  type TaskReply,
  type Verdict,
} from '#contracts';
import { type Attempt, callerOf, isHeldOut, parseAttemptId, pointerMadeBy, unknownAttempt } from '#engine';
import { blobAddressOf } from '../blobs/blobs.js';
import type { Commons, Space } from '../commit/space.js';
import type { Spaces } from '../commit/spaces.js';
import { PUT_OFF, readTrace } from '../notes/read-trace.js';
import { Worlds } from '../operations/worlds.js';
import { type Discretion, storedProgress } from '../privacy/progress.js';
import { isUnavailable } from '../routines.js';
import { performCall } from './calls.js';
import { hearHello } from './presence.js';
import { refusalOfVhost, type Sender, senderOf, trustOf } from './senders.js';
import { type Handled, type Item, refusedBy, verdictOn } from './verdicts.js';

const DIRECT_REPLY_TO = 'amq.rabbitmq.reply-to.';

/** Applies agents' replies and answers them. What is refused and can't be answered is parked. */
export class Replies {
  constructor(
    private readonly spaces: Spaces,
    private readonly commons: Commons,
  ) {}

  /** Rejects only during an outage. All of it is safe to do again. */
  async handle(message: Message & Sender): Promise<void> {
    const items = decodeReplies(message.body);
    if (items instanceof Refusal) {
      const sender = senderOf(message);
      return this.commons.parking.park({ kind: 'reply', error: items.failure, sender }, message.body);
    }
    if (!items.some(isReading)) return this.answer(message, items);
    // A reading can wait for the archive or for embeddings, and must keep no other verdict waiting.
    const groups = [items.filter((item) => !isReading(item)), items.filter(isReading)];
    await Promise.all(groups.filter(({ length }) => length > 0).map((group) => this.answer(message, group)));
  }

  private async answer(message: Message & Sender, items: Item[]): Promise<void> {
    const { body, headers, replyTo } = message;
    const sender = senderOf(message);
    const { bus, hlc, limits, observer } = this.commons.surroundings;
    const stamp = headers[HEADERS.hlc];
    const skewMs = isStamp(stamp) ? hlc.observeWithin(stamp, limits.maxSkewMs) : undefined;
    const verdicts = await Promise.all(
      items.map(async (item) => verdictOn(item, await this.apply(item, sender, skewMs))),
    );
    for (const [index, { verdict }] of verdicts.entries())
      observer.replyHandled?.(items[index]?.type ?? '', verdict);

    const isAnswered = replyTo?.startsWith(DIRECT_REPLY_TO) === true;
    if (isAnswered) {
      busOf(bus, sender.vhostOf).publishVerdicts(replyTo, {
        body: Buffer.from(
          JSON.stringify(verdicts.filter((one, index) => isFinal(one) && !isPutOff(items[index], one))),
        ),
        headers: { [HEADERS.hlc]: hlc.tick() },
      });
    }
    // The message is parked whole, since those of its replies that were applied can be repeated safely.
    const lost = items.findIndex(
      (item, index) => verdicts[index]?.error && (isAnswered ? !verdicts[index].id : isWorthKeeping(item)),
    );
    const error = verdicts[lost]?.error;
    if (error) await this.commons.parking.park({ kind: 'reply', error, sender }, body);
  }

  private async apply(item: Item, sender: Sender, skewMs: number | undefined): Promise<Handled> {
    try {
      if (item.type !== 'hello') return await this.applyToTask(item, sender, skewMs);
      const space = this.spaceFor(sender, item.namespace ?? DEFAULT_NAMESPACE);
      const refusal = await hearHello(space, item, trustOf(sender, this.commons.surroundings), skewMs);
      return refusal ? refusedBy(refusal) : { summons: await new Worlds(space).answer(item) };
    } catch (error) {
      if (isUnavailable(error)) throw error;
      return refusedBy(
        error instanceof Refusal ? error : new Refusal('internal', 'The reply could not be applied.'),
      );
    }
  }

  /** Throws a refusal. */
  private spaceFor(sender: Sender, namespace: string): Space {
    const refusal = refusalOfVhost(sender, namespace, this.commons.surroundings.bus);
    if (refusal) throw refusal;
    return this.spaces.get(namespace);
  }

  private async applyToTask(
    reply: TaskReply | InvalidReply,
    sender: Sender,
    skewMs: number | undefined,
  ): Promise<Handled> {
    const address = parseAttemptId(reply.id ?? '');
    if (!address) return reply.type === 'invalid' ? { error: reply.error } : refusedBy(unknownAttempt());
    const space = this.spaceFor(sender, address.namespace);
    const trust = trustOf(sender, this.commons.surroundings);
    const releasedAtMs =
      reply.type === 'ack' ? this.commons.releases.take(space.name, address.run, address.seq) : undefined;
    const command = {
      type: 'reply',
      attempt: address.seq,
      reply,
      skewMs,
      releasedAtMs,
      ...trust,
    } as const;
    if (reply.type === 'call' && reply.op === TASK_STATE_OP) {
      return space.loop.execute(address.run, command, ({ refusal, log: { run } }) => {
        const attempt = run?.attempts.get(address.seq);
        const node = attempt && run?.nodes.get(attempt.path);
        return refusal ? refusedBy(refusal) : { result: node?.outcome?.state ?? 'open' };
      });
    }
    const { refusal, attempt, caller, pointer, discretion } = await space.loop.execute(
      address.run,
      command,
      ({ refusal, log: { run, sealing } }) => ({
        refusal,
        discretion: { veil: run?.veil, sealing },
        attempt: run?.attempts.get(address.seq),
        caller: reply.type === 'call' && run && !refusal ? callerOf(run, address.seq, reply.key) : undefined,
        pointer: reply.type === 'call' && run ? pointerMadeBy(run, address.seq, reply) : undefined,
      }),
    );
    if (refusal) return reply.type === 'invalid' ? { error: reply.error } : refusedBy(refusal);
    if (reply.type === 'call' && reply.op === BLOB_ADDRESS_OP)
      return { result: { ...(await blobAddressOf(space, address)) } };
    if (pointer) return { result: pointer };
    if (reply.type === 'call' && isReadOp(reply.op))
      return { result: await readTrace(space, address, reply) };
    if (reply.type === 'call' && caller) return { result: await performCall(space, address, caller, reply) };
    // A verifier's progress could give away the checks that it holds.
    const isShown = reply.type === 'progress' && attempt && !isHeldOut(attempt.path);
    return isShown ? { error: await this.showProgress(space, address.run, attempt, reply, discretion) } : {};
  }

  private async showProgress(
    space: Space,
    run: string,
    attempt: Attempt,
    { data }: ProgressReply,
    discretion: Discretion,
  ): Promise<Failure | undefined> {
    const { changes, surroundings } = this.commons;
    const { clock, limits } = surroundings;
    const payload = Payload.check(data, 'The progress', {
      ...limits,
      maxPayloadBytes: limits.maxProgressBytes,
    });
    if (payload instanceof Refusal) return payload.failure;
    const about = { at: formatTime(clock.now()), node: attempt.path, attempt: attempt.terms.attempt };
    const item = storedProgress(about, payload, discretion);
    // Progress is soft state: a store too full to take it must not hold up the replies behind it.
    await space.store
      .addProgress(run, item, limits.maxProgressItems, changes.progressNotice(run))
      .catch(() => undefined);
    return undefined;
  }
}

const isReading = (item: Item): boolean => item.type === 'call' && isReadOp(item.op);

const isPutOff = (item: Item | undefined, { error }: Verdict): boolean =>
  error?.code === PUT_OFF && item !== undefined && isReading(item);

/** A missing master key is no reason for a `stop`. An ack that gets no answer comes again. */
const isFinal = ({ type, error }: Verdict): boolean => type !== 'ack' || error?.code !== 'key-unavailable';

/** These say nothing that outlasts the moment. Their refusal is counted in the metrics. */
const isWorthKeeping = ({ type }: Item): boolean =>
  type !== 'heartbeat' && type !== 'progress' && type !== 'hello';
