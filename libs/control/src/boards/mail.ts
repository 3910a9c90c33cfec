import type { Random } from '#clock';
import {
  CLIENT_ADDRESS,
  type Listed,
  type MailboxView,
  type MailDraft,
  type MailMessage,
  type MailReceipt,
  type Page,
  type PageQuery,
  parseDuration,
  Refusal,
  wantsReply,
} from '#contracts';
import {
  addressed,
  backlogOf,
  type Command,
  INBOX,
  type Letter,
  listed,
  messageId,
  postsOn,
  renderRelay,
  unknownAgent,
  unreachable,
} from '#engine';
import { type BoardAccess, headIn, pageOfPosts } from './board-access.js';
import { type ClientOptions, clientSending, type Sender } from './sender.js';

/** Sends mail, and reads mailboxes. Every method throws a refusal for what can't be done. */
export class Mail {
  constructor(
    private readonly boards: BoardAccess,
    private readonly random: Random,
  ) {}

  /** From the client's address. */
  send(draft: MailDraft, options: ClientOptions = {}): Promise<MailReceipt> {
    return this.sendAs(clientSending(draft, options, this.random), draft);
  }

  /** Resolves once the message is in the addressee's box. */
  async sendAs(sender: Sender, draft: MailDraft): Promise<MailReceipt> {
    const { boards } = this;
    const letter = this.letterOf(sender, draft);
    const { id, from, inReplyTo = '' } = letter;
    const answering: Command | undefined = inReplyTo ? { type: 'answer-mail', letter } : undefined;
    const next = await boards.mailbox(
      from,
      (own, { catalog }) => {
        const answer = own.known.get(inReplyTo)?.answer?.head;
        const relay = own.relays.get(id);
        if (answer?.id === id)
          return { answer, delivery: relay?.to === 'box' ? renderRelay(relay) : undefined };
        const post = addressed(own, letter, boards.limits);
        if (post instanceof Refusal) throw post;
        // Here already, so that no name but a real one ever names a log.
        const refusal = unreachable(catalog, post.to);
        if (refusal) throw refusal;
        return post;
      },
      answering,
      sender.actor,
    );
    if (!('answer' in next)) return boards.mailbox(next.to, (box) => headIn(box, id), next, sender.actor);
    // The outbox delivers it too, but perhaps only after the caller has looked.
    if (next.delivery) await boards.tell(next.delivery.log, next.delivery.command);
    return next.answer;
  }

  /** The client's, and those of the agents that have one. */
  async boxes(): Promise<MailboxView[]> {
    const { catalog } = await this.boards.policy();
    const agents = [...catalog.Agent.values()].filter(({ mailbox }) => mailbox).map(({ name }) => name);
    return Promise.all([CLIENT_ADDRESS, ...agents].map((address) => this.view(address)));
  }

  /** The unread, oldest first. With `state: all`, the latest that have been read too. It moves no cursor. */
  async messages(
    address: string,
    query: PageQuery & { state?: 'unread' | 'all' } = {},
  ): Promise<Page<Listed<MailMessage>>> {
    await this.checkAddress(address);
    return this.boards.mailbox(address, (box) =>
      pageOfPosts(query.state === 'all' ? postsOn(box) : (box.lanes.get(INBOX)?.unread ?? []), query, listed),
    );
  }

  /** All up to this `seq` counts as read. */
  async markRead(address: string, through: number, actor?: string): Promise<MailboxView> {
    await this.checkAddress(address);
    return this.view(address, { type: 'move-cursors', cursors: { [INBOX]: through } }, actor);
  }

  private view(address: string, command?: Command, actor?: string): Promise<MailboxView> {
    return this.boards.mailbox(
      address,
      ({ lanes, requests }) => ({ address, ...backlogOf(lanes.get(INBOX)), unanswered: requests.size }),
      command,
      actor,
    );
  }

  /** An agent with no mailbox will do, since the answers to its requests are filed all the same. */
  private async checkAddress(address: string): Promise<void> {
    const { catalog } = await this.boards.policy();
    if (address !== CLIENT_ADDRESS && !catalog.Agent.has(address)) throw unknownAgent(catalog, address);
  }

  private letterOf({ address: from, key, run, sensitive, requestHash }: Sender, draft: MailDraft): Letter {
    const { to, act = 'inform', body, conversation, inReplyTo, ttl, awaited } = draft;
    if (awaited && run === undefined) {
      const message = `awaited is for a task, whose run gets the answer. Read the mailbox ${CLIENT_ADDRESS} instead.`;
      throw new Refusal('invalid-request', message, { errors: [{ path: 'awaited', message }] });
    }
    const awaitedBy = awaited ? run : undefined;
    return {
      // A child run that is tried again repeats its keys, but can't hear an answer that goes to the run before it.
      id: messageId('mail', from, inReplyTo ?? to ?? '', awaitedBy ?? '', ...key),
      from,
      to,
      act,
      body: this.boards.checkedBody(body),
      sensitive,
      conversation,
      inReplyTo,
      requiresReply: wantsReply(draft),
      ttlMs: parseDuration(ttl),
      awaitedBy,
      requestHash,
    };
  }
}
