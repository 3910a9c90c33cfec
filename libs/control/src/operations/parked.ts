import { MASK, messageOf, type Page, type PageQuery, type ParkedView, quoted, Refusal } from '#contracts';
import type { ParkedMessage } from '#store';
import type { Commons } from '../commit/space.js';
import type { Intake } from '../intake/intake.js';
import type { StoredTicket } from '../intake/parking.js';
import { pageSize } from './paging.js';

/** A token would let whoever reads it answer for the attempt. The body may be no JSON, so it is masked as text. */
const TOKEN = /("token"\s*:\s*")[^"]*/g;

function viewOf({ id, about }: Omit<ParkedMessage, 'body'>): ParkedView {
  const { kind, parkedAt, error, bytes, sensitive } = JSON.parse(about) as StoredTicket;
  return { id, kind, parkedAt, error, bytes, sensitive };
}

/** Messages that could be neither applied nor answered, of all namespaces. */
export class Parked {
  constructor(
    private readonly commons: Commons,
    private readonly intake: Intake,
  ) {}

  /** Newest first. */
  async list(query: PageQuery = {}): Promise<Page<ParkedView>> {
    const limit = pageSize(query);
    const messages = await this.commons.surroundings.store.parked.list(limit + 1, query.after);
    const items = messages.slice(0, limit).map(viewOf);
    return { items, next: messages.length > limit ? (items.at(-1)?.id ?? null) : null };
  }

  async get(id: string, { reveal = false } = {}): Promise<ParkedView> {
    const message = await this.find(id);
    const view = viewOf(message);
    if (view.sensitive && !reveal) return { ...view, body: MASK };
    return { ...view, body: this.commons.parking.open(message).toString().replace(TOKEN, '$1***') };
  }

  /** Sends the message on its way again. If it fares no better, it is parked anew. */
  async resend(id: string): Promise<void> {
    const message = await this.find(id);
    await this.send(JSON.parse(message.about) as StoredTicket, this.commons.parking.open(message));
    await this.commons.surroundings.store.parked.remove(id);
  }

  async drop(id: string): Promise<void> {
    if (!(await this.commons.surroundings.store.parked.remove(id))) throw noSuchMessage(id);
  }

  private async find(id: string): Promise<ParkedMessage> {
    const message = await this.commons.surroundings.store.parked.get(id);
    if (!message) throw noSuchMessage(id);
    return message;
  }

  private send(ticket: StoredTicket, body: Buffer): Promise<void> {
    const stays = (error: unknown): never => {
      throw new Refusal(
        'unavailable',
        `The message could not be sent, and stays parked. ${messageOf(error)}`,
      );
    };
    switch (ticket.kind) {
      case 'reply':
        return this.intake.replies.handle({ body, headers: {}, ...ticket.sender });
      case 'command':
        return this.intake.orders({ body, headers: {}, ...ticket.sender });
      case 'task': {
        const [namespace = '', agent = ''] = ticket.routingKey.split('.');
        const { headers, replyTo } = ticket;
        return this.commons.surroundings.bus
          .publishTask({ namespace, agent }, { body, headers, replyTo })
          .catch(stays);
      }
      case 'webhook':
        return this.commons.webhooks.post(ticket.webhook, ticket.webhook.id, body.toString()).catch(stays);
    }
  }
}

const noSuchMessage = (id: string): Refusal =>
  new Refusal('not-found', `There is no parked message ${quoted(id)}.`);
