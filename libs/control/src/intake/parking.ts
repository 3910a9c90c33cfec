import { randomHex } from '#clock';
import { type Failure, formatTime, MASK, type ParkedView, type RunSummary } from '#contracts';
import type { ParkedMessage } from '#store';
import type { Surroundings } from '../dependencies.js';
import { masterOf } from '../privacy/key-ring.js';
import type { Sender } from './senders.js';

/** Why a message was parked, and what is needed to send it again. */
export type Ticket = { error: Failure } & (
  | { kind: 'reply' | 'command'; sender?: Sender }
  | { kind: 'task'; routingKey: string; headers: Record<string, string>; replyTo: string | undefined }
  | { kind: 'webhook'; webhook: { name: string; url: string; id: string } }
);

export type StoredTicket = Ticket &
  Pick<ParkedView, 'parkedAt' | 'bytes' | 'sensitive'> & {
    /** The private runs that it names, as `NAMESPACE.RUN`. */
    runs?: string[] | undefined;
    /** The key that its body is sealed with. */
    wrapped?: string | undefined;
  };

/** The start of an attempt's id. A body may be no JSON, so it is searched as text. */
const NAMED_RUN = /"([a-z0-9][a-z0-9-]{0,62}\.[0-9a-f]{24})\.\d/g;
const MAX_NAMED_RUNS = 1000;
const LISTED_TOGETHER = 1000;

const ticketOf = ({ about }: Pick<ParkedMessage, 'about'>): StoredTicket => JSON.parse(about) as StoredTicket;

/** Where a message goes that can be neither applied nor answered. Its body is sealed whenever there is a master key. */
export class Parking {
  constructor(private readonly surroundings: Surroundings) {}

  async park(ticket: Ticket, body: Buffer): Promise<void> {
    const { store, clock, hlc, random, limits, logger, observer, keys } = this.surroundings;
    const id = `${hlc.tick().slice(0, 19)}-${randomHex(random, 6)}`;
    const { runs, sensitive, isErased } = await this.privacyOf(ticket, body);
    const kept = isErased ? Buffer.alloc(0) : body;
    const key = keys.isSet ? keys.create(id) : undefined;
    const about: StoredTicket = {
      ...ticket,
      error: runs ? { code: ticket.error.code, message: MASK } : ticket.error,
      parkedAt: formatTime(clock.now()),
      bytes: kept.length,
      sensitive,
      runs,
      wrapped: key?.dataKey.wrapped,
    };
    const pushedOut = await store.parked.add(
      { id, about: JSON.stringify(about), body: key ? Buffer.from(key.cipher.seal(kept, id)) : kept },
      limits.maxParkedMessages,
    );
    observer.parked?.(ticket.kind, pushedOut);
    logger.warn({ id, kind: ticket.kind, code: ticket.error.code, pushedOut }, 'A message was parked.');
  }

  /** The message as it came. Throws `key-unavailable`. */
  open(message: ParkedMessage): Buffer {
    const { id, body } = message;
    const { wrapped } = ticketOf(message);
    return wrapped === undefined
      ? body
      : this.surroundings.keys.unwrap(wrapped, id).open(body.toString(), id);
  }

  /** Answers how many named one of these runs. */
  async dropAbout(namespace: string, runs: string[]): Promise<number> {
    const names = new Set(runs.map((run) => `${namespace}.${run}`));
    let dropped = 0;
    for (const [id, ticket] of await this.tickets()) {
      if (ticket.runs?.some((run) => names.has(run)) && (await this.surroundings.store.parked.remove(id)))
        dropped += 1;
    }
    return dropped;
  }

  async wrappedKeys(): Promise<string[]> {
    return (await this.tickets()).flatMap(([, { wrapped }]) => wrapped ?? []);
  }

  /** Wraps anew the keys that a later master key wraps. Answers how many. */
  async rewrap(): Promise<number> {
    const { store, keys, limits } = this.surroundings;
    let rewrapped = 0;
    for (const [id, ticket] of await this.tickets()) {
      const { wrapped } = ticket;
      if (wrapped === undefined || keys.ids.indexOf(masterOf(wrapped)) < 1) continue;
      const message = await store.parked.get(id);
      if (!message) continue;
      const about = JSON.stringify({ ...ticket, wrapped: keys.rewrap(wrapped, id).wrapped });
      await store.parked.add({ ...message, about }, limits.maxParkedMessages);
      rewrapped += 1;
    }
    return rewrapped;
  }

  private async tickets(): Promise<[string, StoredTicket][]> {
    const tickets: [string, StoredTicket][] = [];
    for (;;) {
      const page = await this.surroundings.store.parked.list(LISTED_TOGETHER, tickets.at(-1)?.[0]);
      for (const message of page) tickets.push([message.id, ticketOf(message)]);
      if (page.length < LISTED_TOGETHER) return tickets;
    }
  }

  /** A reply that names no run could be any run's, so where anything is encrypted it counts as sensitive. */
  private async privacyOf(
    { kind }: Ticket,
    body: Buffer,
  ): Promise<Pick<StoredTicket, 'runs' | 'sensitive'> & { isErased?: boolean }> {
    if (kind !== 'reply' && kind !== 'task') return {};
    const found = Array.from(body.toString('latin1').matchAll(NAMED_RUN), ([, name = '']) => name);
    const names = [...new Set(found)].slice(0, MAX_NAMED_RUNS);
    const summaries = await Promise.all(names.map((name) => this.summaryOf(name)));
    const runs = names.filter((_name, at) => summaries[at]?.sensitive);
    if (runs.length > 0) return { runs, sensitive: true, isErased: summaries.every((one) => one?.erasedAt) };
    return this.surroundings.keys.isSet && !summaries.some(Boolean) ? { sensitive: true } : {};
  }

  private async summaryOf(name: string): Promise<RunSummary | undefined> {
    const [namespace = '', run = ''] = name.split('.');
    const [text] = await this.surroundings.store.namespace(namespace).summaries([run]);
    return text === undefined ? undefined : (JSON.parse(text) as RunSummary);
  }
}
