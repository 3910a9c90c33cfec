import type { Mistake } from '../errors.js';
import type { Json } from '../json.js';
import { type Act, ACTS, isTerminal, type MailDraft, type TopicDraft } from '../mail.js';
import { BOOLEAN, integer, KEY, oneOf, POSITIVE_DURATION, type Rule } from './rules.js';
import { Opaque, Optional, Required } from './shape.js';

const TOPIC: Rule = {
  expected:
    'up to 16 words of letters, digits, hyphens and underscores with dots between, such as orders.eu.paid, in 255 characters at most',
  accepts: (value) => typeof value === 'string' && /^(?=.{1,255}$)[\w-]+(?:\.[\w-]+){0,15}$/.test(value),
};

export class MailDraftShape implements MailDraft {
  // Looser than a name, so that "Billing" is answered with the nearest name that exists.
  @Optional(KEY) to?: string;
  @Optional(oneOf(ACTS)) act?: Act;
  @Opaque() body?: Json;
  @Optional(KEY) conversation?: string;
  @Optional(KEY) inReplyTo?: string;
  @Optional(BOOLEAN) requiresReply?: boolean;
  @Optional(POSITIVE_DURATION) ttl?: string;
  @Optional(BOOLEAN) awaited?: boolean;

  static crossCheck(draft: MailDraft): Mistake[] {
    const { to, inReplyTo, act = 'inform', ttl, awaited } = draft;
    const mistake = (path: string, message: string): Mistake[] => [{ path, message }];
    if (to === undefined && inReplyTo === undefined) return mistake('to', 'Give to, or inReplyTo.');
    if (wantsReply(draft))
      return isTerminal(act) ? mistake('act', `"${act}" can't be answered, so it can require no reply.`) : [];
    if (awaited) return mistake('awaited', 'awaited goes only with a message that requires a reply.');
    return ttl === undefined ? [] : mistake('ttl', 'ttl goes only with a message that requires a reply.');
  }
}

export const wantsReply = ({ requiresReply, act, awaited = false }: MailDraft): boolean =>
  requiresReply ?? (act === 'request' || awaited);

export class TopicDraftShape implements TopicDraft {
  @Required(TOPIC) topic!: string;
  @Opaque() body?: Json;
}

export class MarkReadShape {
  @Required(integer(1, Number.MAX_SAFE_INTEGER)) through!: number;
}
