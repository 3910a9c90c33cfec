import type * as api from '#contracts';
import type { Listed, Page, PageQuery } from '#contracts';
import { route } from './paths.js';
import { Routes, type SendOptions } from './routes.js';

/** An address is an agent's name, or `@client`: the API's own, to which agents answer. */
export class MailRoutes extends Routes {
  /** From `@client`. Resolves once the message is in its box. */
  async send(draft: Omit<api.MailDraft, 'awaited'>, options?: SendOptions): Promise<api.MailReceipt> {
    return this.post('/v1/mail', draft, options);
  }

  async boxes(query?: PageQuery): Promise<Page<api.MailboxView>> {
    return this.get('/v1/mailboxes', query);
  }

  /** The unread, oldest first. With `state: 'all'`, the latest that have been read too. It moves no cursor. */
  async messages(
    address: string,
    query?: PageQuery & { state?: 'unread' | 'all' },
  ): Promise<Page<Listed<api.MailMessage>>> {
    return this.get(route`/v1/mailboxes/${address}/messages`, query);
  }

  /** All up to the message with this `seq` counts as read. */
  async markRead(address: string, through: number): Promise<api.MailboxView> {
    return this.post(route`/v1/mailboxes/${address}/read`, { through });
  }
}

export class TopicRoutes extends Routes {
  /** Reaches all subscriptions that match, or is refused. */
  async publish(draft: api.TopicDraft, options?: SendOptions): Promise<api.TopicReceipt> {
    return this.post('/v1/topics', draft, options);
  }

  /** What some subscription has yet to read, and the latest of the rest. `topic` may have wildcards. */
  async messages(query?: PageQuery & { topic?: string }): Promise<Page<Listed<api.TopicMessage>>> {
    return this.get('/v1/topics', query);
  }

  async subscriptions(query?: PageQuery): Promise<Page<api.SubscriptionView>> {
    return this.get('/v1/subscriptions', query);
  }

  async unread(subscription: string, query?: PageQuery): Promise<Page<Listed<api.TopicMessage>>> {
    return this.get(route`/v1/subscriptions/${subscription}/messages`, query);
  }

  /** The subscription passes over all up to the message with this `seq`. */
  async markRead(subscription: string, through: number): Promise<api.SubscriptionView> {
    return this.post(route`/v1/subscriptions/${subscription}/read`, { through });
  }

  /** The latest messages that the subscription's workflow refused as its input. */
  async rejected(subscription: string, query?: PageQuery): Promise<Page<api.RejectedMessage>> {
    return this.get(route`/v1/subscriptions/${subscription}/rejected`, query);
  }
}

export class ThreadRoutes extends Routes {
  async list(agent: string, query?: PageQuery): Promise<Page<api.ThreadSummary>> {
    return this.get(route`/v1/agents/${agent}/threads`, query);
  }

  /** With its history. */
  async show(agent: string, thread: string): Promise<api.ThreadView> {
    return this.get(route`/v1/agents/${agent}/threads/${thread}`);
  }

  /** Safe to repeat. Refused with `thread-busy` while a task has the turn. */
  async archive(agent: string, thread: string): Promise<api.ThreadSummary> {
    return this.post(route`/v1/agents/${agent}/threads/${thread}/archive`);
  }
}
