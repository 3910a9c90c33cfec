import {
  CLIENT_ADDRESS,
  failure,
  formatTime,
  isTerminal,
  type Limits,
  type MailReceipt,
  MUSTER_ADDRESS,
  Payload,
  quoted,
  Refusal,
  replySignal,
} from '#contracts';
import type { Catalog } from '#definitions';
import type { Command, CommandOf } from '../commands.js';
import { unknownAgent } from '../kernel/plan.js';
import { derivedRunId, MAILBOX_PREFIX, mailboxLog } from '../logs.js';
import type { Context, OutgoingCommand } from '../machine.js';
import { BOARD_BOUNDS, type Mailbox, type Relay, type Request } from './board.js';
import type { Letter, PostMail } from './commands.js';
import type { BoardFact } from './events.js';
import { full, noRoomIn, repeated, tooManyHops } from './lanes.js';
import { withBody } from './views.js';

/** A mailbox's one lane. */
export const INBOX = 'inbox';

/** Answers pass a box's limits. Once it holds this many times as much, its owner can ask for no more. */
const OVERFLOW = 2;

export const ownerOf = ({ log }: Mailbox): string => log.slice(MAILBOX_PREFIX.length);

/** The same parts give the same message, so sending it twice sends it once. */
export const messageId = derivedRunId;

/** Why mail can't be sent to an address, if it can't. */
export function unreachable(catalog: Catalog, address: string): Refusal | undefined {
  const agent = catalog.Agent.get(address);
  if (address === CLIENT_ADDRESS || agent?.mailbox) return undefined;
  if (!agent) return unknownAgent(catalog, address);
  const isAdvisor = [...catalog.Agent.values()].some(({ advisor }) => advisor === address);
  return new Refusal(
    'no-mailbox',
    isAdvisor
      ? `The agent ${address} is an advisor, which can be consulted but not messaged.`
      : `The agent ${address} has no mailbox. Give it one with "mailbox: true".`,
  );
}

/** What the sender's own box adds to a letter. */
export function addressed(
  own: Mailbox,
  letter: Letter,
  limits: Limits,
): (PostMail & { to: string }) | Refusal {
  const original = letter.inReplyTo === undefined ? undefined : answerable(own, letter, letter.inReplyTo);
  if (original instanceof Refusal) return original;
  const conversation = original?.conversation ?? letter.conversation ?? letter.id;
  const inbox = own.lanes.get(INBOX);
  return {
    type: 'post-mail',
    letter,
    to: original?.from ?? letter.to ?? '',
    conversation,
    hopsSeen: Math.max(original?.hops ?? 0, own.conversations.get(conversation) ?? 0),
    canBeAnswered:
      !inbox ||
      (inbox.unread.length < OVERFLOW * limits.maxMailboxMessages &&
        inbox.bytes < OVERFLOW * BOARD_BOUNDS.laneBytes),
  };
}

function answerable(own: Mailbox, letter: Letter, id: string): MailReceipt | Refusal {
  const no = (why: string): Refusal => new Refusal('not-answerable', `The message ${quoted(id)} ${why}`);
  const known = own.known.get(id);
  if (!known) return no(`is not in the mailbox of ${ownerOf(own)}. Only its addressee can answer a message.`);
  const { act, from, conversation } = known.head;
  if (isTerminal(act)) return no(`has the act "${act}", which ends an exchange.`);
  if (known.answer?.head.error) return no('has expired, and its sender has been told.');
  if ((letter.to ?? from) !== from) return no(`came from ${from}, so its answer can go to no other.`);
  if ((letter.conversation ?? conversation) !== conversation)
    return no(`is in the conversation ${quoted(conversation)}, so its answer can be in no other.`);
  return known.head;
}

function headOf(post: PostMail, to: string, hops: number, { now, limits }: Context): MailReceipt | Refusal {
  const { letter, conversation, canBeAnswered } = post;
  const { id, from, act, requiresReply, inReplyTo, sensitive, ttlMs = limits.mailTtlMs } = letter;
  const refusal = tooManyHops(hops, `The conversation ${quoted(conversation)}`, limits);
  if (refusal) return refusal;
  if (requiresReply && !canBeAnswered) {
    const message = `The mailbox of ${from} has no room for more answers. Read them before asking again.`;
    return full(message, OVERFLOW * limits.maxMailboxMessages);
  }
  const expiresAt = requiresReply ? formatTime(now + ttlMs) : undefined;
  return {
    id,
    from,
    to,
    act,
    conversation,
    hops,
    requiresReply,
    inReplyTo,
    sensitive,
    sentAt: formatTime(now),
    expiresAt,
  };
}

export function postMail(box: Mailbox, post: PostMail, context: Context): BoardFact[] | Refusal {
  const { id, body, requiresReply, awaitedBy, requestHash } = post.letter;
  const known = box.known.get(id);
  if (known) return repeated(known, requestHash);
  const to = ownerOf(box);
  const hops = Math.max(post.hopsSeen, box.conversations.get(post.conversation) ?? 0) + 1;
  const head = unreachable(context.policy.catalog, to) ?? headOf(post, to, hops, context);
  if (head instanceof Refusal) return head;
  const { maxMailboxMessages: limit } = context.limits;
  if (requiresReply && box.requests.size >= limit)
    return full(`The mailbox of ${to} is at its limit of ${limit} unanswered requests.`, limit);
  return (
    noRoomIn(box.lanes.get(INBOX), body, `The mailbox of ${to}`, context.limits) ?? [
      { type: 'posted', data: { head, body, lanes: [INBOX], requestHash } },
      ...opening(head, awaitedBy),
    ]
  );
}

const opening = (head: MailReceipt, awaitedBy: string | undefined): BoardFact[] =>
  head.expiresAt === undefined
    ? []
    : [{ type: 'request-opened', data: { head, expiresAtMs: Date.parse(head.expiresAt), awaitedBy } }];

/**
 * The first answer closes a request here, where it would also expire, so that its sender hears exactly one
 * of the two. Any other answer is plain mail, and decides nothing in this box.
 */
export function answerMail(own: Mailbox, letter: Letter, context: Context): BoardFact[] | Refusal {
  const { id, body, inReplyTo = '', requestHash, awaitedBy } = letter;
  const answer = own.known.get(inReplyTo)?.answer;
  if (answer?.head.id === id) return repeated(answer, requestHash);
  const request = own.requests.get(inReplyTo);
  if (!request) return [];
  if (request.expiresAtMs <= context.now) return [expiry(request, context.now)];
  const post = addressed(own, letter, context.limits);
  const head = post instanceof Refusal ? post : headOf(post, post.to, post.hopsSeen + 1, context);
  if (head instanceof Refusal) return head;
  return [{ type: 'request-closed', data: { request: inReplyTo, head, body, requestHash, awaitedBy } }];
}

export const expireRequests = (box: Mailbox, now: number): BoardFact[] =>
  [...box.requests.values()].filter(({ expiresAtMs }) => expiresAtMs <= now).map((one) => expiry(one, now));

function expiry(
  { head: { id, from, to, conversation, hops }, expiresAtMs }: Request,
  now: number,
): BoardFact {
  const head: MailReceipt = {
    id: messageId('expiry', id),
    from: MUSTER_ADDRESS,
    to: from,
    act: 'refuse',
    conversation,
    hops,
    requiresReply: false,
    inReplyTo: id,
    error: failure('ttl-expired', `${to} had not answered by ${formatTime(expiresAtMs)}.`),
    sentAt: formatTime(now),
  };
  return { type: 'request-closed', data: { request: id, head, body: Payload.of(null) } };
}

/** For a sender with no mailbox it is filed as read, since nothing would ever read it. */
export function deliverAnswer(
  box: Mailbox,
  { head, body, awaitedBy }: CommandOf<'deliver-answer'>,
  { policy }: Context,
): BoardFact[] {
  if (box.known.has(head.id)) return [];
  const lanes = unreachable(policy.catalog, head.to) ? [] : [INBOX];
  return [{ type: 'posted', data: { head, body, lanes } }, ...opening(head, awaitedBy)];
}

export function renderRelay({ head, body, askedBy, awaitedBy, to }: Relay): OutgoingCommand {
  const relayed: Command = { type: 'answer-relayed', id: head.id, to };
  const sending = (log: string, command: Command) =>
    // A run that has closed needs no signal, and the answer is in the box.
    ({ type: 'command', log, command, ifTaken: relayed, ifRefused: () => relayed }) as const;
  if (to === 'box' || askedBy === undefined)
    return sending(mailboxLog(head.to), { type: 'deliver-answer', head, body, awaitedBy });
  const name = replySignal(head.inReplyTo ?? '');
  return sending(askedBy, {
    type: 'signal',
    id: `mail:${head.id}`,
    name,
    body: Payload.fromText(JSON.stringify(withBody({ head, body }))),
  });
}
