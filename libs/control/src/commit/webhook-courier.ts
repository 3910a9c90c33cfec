import { hash } from 'node:crypto';
import { failure, formatTime, messageOf, type Pointer } from '#contracts';
import type { Outgoing, Policy } from '#engine';
import { retryDelayMs } from '../outbound/retries.js';
import type { Space } from './space.js';

const MAX_IN_FLIGHT = 32;

/** Delivers one namespace's webhooks, and parks those that have failed for too long. */
export class WebhookCourier {
  private inFlight = 0;

  constructor(private readonly space: Space) {}

  /** Answers how long to wait before trying again, or nothing once it is done with. */
  async deliver(
    pointer: Pointer,
    { webhook: name, event, atMs, data }: Extract<Outgoing, { type: 'webhook' }>,
    policy: Policy,
  ): Promise<number | undefined> {
    const { name: namespace, commons } = this.space;
    const { clock, logger, observer } = commons.surroundings;
    const webhook = policy.catalog.Webhook.get(name);
    if (!webhook) return undefined;
    if (this.inFlight >= MAX_IN_FLIGHT) return 0;

    const id = `msg_${hash('sha256', `${namespace} ${pointer} ${atMs}`).slice(0, 32)}`;
    const body = JSON.stringify({ type: event, timestamp: formatTime(atMs), namespace, data });
    this.inFlight += 1;
    const trouble = await commons.webhooks.post(webhook, id, body).then(() => undefined, messageOf);
    this.inFlight -= 1;

    const delayMs = retryDelayMs(clock.now() - atMs);
    const outcome = trouble === undefined ? 'delivered' : delayMs === undefined ? 'parked' : 'failed';
    observer.webhookTried?.(namespace, outcome);
    if (trouble === undefined) return undefined;
    logger.warn({ namespace, webhook: name, reason: trouble }, 'A webhook was not delivered.');
    if (delayMs !== undefined) return delayMs;

    const error = failure('undeliverable', `The webhook ${name} failed for a day. ${trouble}`);
    await commons.parking.park(
      { kind: 'webhook', error, webhook: { name, url: webhook.url, id } },
      Buffer.from(body),
    );
    return undefined;
  }
}
