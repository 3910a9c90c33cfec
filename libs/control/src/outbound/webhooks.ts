import { createHmac } from 'node:crypto';
import type { Clock } from '#clock';
import { Refusal } from '#contracts';
import type { WebhookDefinition } from '#definitions';
import { AllowList } from './allow-list.js';
import { guardedPost } from './guarded-post.js';

export interface WebhookSettings {
  secret: string | undefined;
  /** The entries of an `AllowList`. */
  allow: string[];
}

/** Signs and posts, as the Standard Webhooks specification has it. */
export class Webhooks {
  private readonly allowList: AllowList;

  constructor(
    private readonly settings: WebhookSettings,
    private readonly clock: Clock,
  ) {
    this.allowList = new AllowList(settings.allow, 'MUSTER_WEBHOOK_ALLOW');
  }

  /** What the coordinator may call is the operator's word, and not that of whoever applies definitions. */
  check({ name, url }: Pick<WebhookDefinition, 'name' | 'url'>): Refusal | undefined {
    const refusing = (cause: string): Refusal =>
      new Refusal('invalid-definition', `Webhook ${name}: ${cause}`);
    if (!this.settings.secret) return refusing('the coordinator has no MUSTER_WEBHOOK_SECRET to sign with.');
    const objection = this.allowList.objectionTo(new URL(url));
    return objection === undefined ? undefined : refusing(objection);
  }

  /** Rejects unless the receiver answers with success. */
  async post(webhook: Pick<WebhookDefinition, 'name' | 'url'>, id: string, body: string): Promise<void> {
    const refusal = this.check(webhook);
    if (refusal) throw refusal;
    const timestamp = String(Math.floor(this.clock.now() / 1000));
    const headers = {
      'content-type': 'application/json',
      'webhook-id': id,
      'webhook-timestamp': timestamp,
      'webhook-signature': `v1,${createHmac('sha256', this.key).update(`${id}.${timestamp}.${body}`).digest('base64')}`,
    };
    await guardedPost({ url: webhook.url, headers, body }, this.allowList, this.clock);
  }

  private get key(): Buffer {
    const secret = this.settings.secret ?? '';
    return secret.startsWith('whsec_')
      ? Buffer.from(secret.slice('whsec_'.length), 'base64')
      : Buffer.from(secret);
  }
}
