import { type Limits, type MailReceipt, MUSTER_ADDRESS } from '#contracts';
import { type Event, MAILBOX_PREFIX } from '#engine';
import type { World } from '../../world.js';
import type { Check } from '../ledger.js';
import type { Flaw } from '../patterns/rules.js';
import type { BoardEvent, PostCheck } from './posts.js';

/** Conversations end: a chain of replies is capped, and a request gets one answer, or else one notice once it is due. */
export class MailCheck implements Check {
  private readonly messages = new Map<string, { head: MailReceipt; hops: number }>();
  private readonly unanswered = new Set<string>();
  private readonly closings = new Set<string>();

  constructor(
    private readonly world: World,
    private readonly limits: Limits,
    private readonly posts: PostCheck,
  ) {}

  otherEvent(log: string, event: Event): void {
    const flaw = log.startsWith(MAILBOX_PREFIX) && this.flawOf(log, event as BoardEvent);
    if (flaw) this.world.fail('mail', `Event ${event.seq} of ${log} ${flaw}.`);
  }

  leftovers(): string[] {
    return [...this.unanswered].map((id) => `the request ${id}, neither answered nor expired`);
  }

  private flawOf(log: string, { type, data, at }: BoardEvent): Flaw {
    if (type === 'posted') return this.flawOfPost(log, data.head as MailReceipt, data.lanes);
    if (type !== 'request-closed') return undefined;
    if (!this.unanswered.delete(data.request)) return `closes ${data.request}, which is no open request`;
    const isNotice = data.head.from === MUSTER_ADDRESS;
    this.closings.add(data.head.id);
    this.world.count('outcome', isNotice ? 'request expired' : 'request answered');
    const isDue = at >= Date.parse(this.messages.get(data.request)?.head.expiresAt ?? '');
    return (
      isNotice !== isDue &&
      (isDue ? 'takes an answer to a request that has expired' : 'expires a request early')
    );
  }

  private flawOfPost(log: string, head: MailReceipt, [inbox]: string[]): Flaw {
    const { maxHops, maxMailboxMessages } = this.limits;
    const original = this.messages.get(head.inReplyTo ?? '');
    const hops = (original?.hops ?? 0) + (head.from === MUSTER_ADDRESS ? 0 : 1);
    this.messages.set(head.id, { head, hops });
    if (head.requiresReply) this.unanswered.add(head.id);
    if (log !== MAILBOX_PREFIX + (original?.head.from ?? head.to)) return 'is in the wrong box';
    if (hops > maxHops) return `is hop ${hops} of at most ${maxHops}`;
    if (original && ['done', 'refuse'].includes(original.head.act))
      return `answers the act "${original.head.act}"`;
    // An answer always finds room.
    const isOverfull =
      inbox && !this.closings.has(head.id) && this.posts.unreadIn(log, inbox) > maxMailboxMessages;
    return isOverfull && `is over the limit of ${maxMailboxMessages} unread messages`;
  }
}
