import { randomHex } from '#clock';
import { type Failure, formatTime, type ParkedView } from '#contracts';
import type { Surroundings } from '../dependencies.js';
import type { Sender } from './senders.js';

/** Why a message was parked, and what is needed to send it again. */
export type Ticket = { error: Failure } & (
  | { kind: 'reply' | 'command'; sender?: Sender }
  | { kind: 'task'; routingKey: string; headers: Record<string, string>; replyTo: string | undefined }
  | { kind: 'webhook'; webhook: { name: string; url: string; id: string } }
);

export type StoredTicket = Ticket & Pick<ParkedView, 'parkedAt' | 'bytes'>;

/** Where a message goes that can be neither applied nor answered. */
export class Parking {
  constructor(private readonly surroundings: Surroundings) {}

  async park(ticket: Ticket, body: Buffer): Promise<void> {
    const { store, clock, hlc, random, limits, logger, observer } = this.surroundings;
    const id = `${hlc.tick().slice(0, 19)}-${randomHex(random, 6)}`;
    const about: StoredTicket = { ...ticket, parkedAt: formatTime(clock.now()), bytes: body.length };
    const pushedOut = await store.parked.add(
      { id, about: JSON.stringify(about), body },
      limits.maxParkedMessages,
    );
    observer.parked?.(ticket.kind, pushedOut);
    logger.warn({ id, kind: ticket.kind, code: ticket.error.code, pushedOut }, 'A message was parked.');
  }
}
