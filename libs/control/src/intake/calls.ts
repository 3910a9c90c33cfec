import {
  type CallReply,
  checkRequest,
  didYouMean,
  type Json,
  MailDraftShape,
  Payload,
  quoted,
  Refusal,
  type Shape,
  TopicDraftShape,
  TRACE_OPS,
} from '#contracts';
import type { Address, Caller } from '#engine';
import { boardsOf } from '../boards/boards.js';
import type { Sender } from '../boards/sender.js';
import type { Space } from '../commit/space.js';

/** Must do nothing more when it is repeated with the sender's key. */
type Op = (space: Space, sender: Sender, args: Json) => Promise<object>;

const checking =
  <Args extends object>(
    shape: Shape<Args>,
    perform: (space: Space, sender: Sender, args: Args) => Promise<object>,
  ): Op =>
  (space, sender, given) => {
    const args = checkRequest(shape, given, "The call's args");
    if (args instanceof Refusal) throw args;
    return perform(space, sender, args);
  };

/** A message's result has its body, so that the run's trace shows what was sent. */
const OPS = new Map<string, Op>([
  [
    'mail.send',
    checking(MailDraftShape, async (space, sender, draft) => ({
      ...(await boardsOf(space).mail.sendAs(sender, draft)),
      body: draft.body ?? null,
    })),
  ],
  [
    'topic.publish',
    checking(TopicDraftShape, async (space, sender, draft) => ({
      ...(await boardsOf(space).topics.publishAs(sender, draft)),
      body: draft.body ?? null,
    })),
  ],
]);

/** The result of a call that its run has allowed. Throws a refusal, which is not recorded, so the key can be tried again. */
export async function performCall(
  space: Space,
  { run, seq }: Address,
  caller: Caller,
  { key, op, args }: CallReply,
): Promise<Json> {
  const { agent, idempotencyKey, hops, sensitive, authority, trace, recorded } = caller;
  if (recorded) return recorded.value;
  const perform = OPS.get(op);
  if (!perform) {
    const ops = [...OPS.keys(), ...Object.values(TRACE_OPS)];
    const hint = didYouMean(op, ops) || ` The ops are ${ops.join(', ')}.`;
    throw new Refusal('invalid-request', `There is no op ${quoted(op)}.${hint}`);
  }
  const done = await perform(
    space,
    { address: agent, key: [idempotencyKey, key], run, hops, sensitive, authority, trace },
    args,
  );
  const result = Payload.fromText(JSON.stringify(done));
  await space.loop.execute(run, { type: 'called', attempt: seq, key, op, result }, () => undefined);
  return result.value;
}
