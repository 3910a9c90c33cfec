import type { Backlog, Json } from '#contracts';
import { formatBytes, fromNow, glimpse } from './format.js';
import type { Columns } from './table.js';

/** What mailboxes and subscriptions have in common. */
export const BACKLOG_COLUMNS: Columns<Backlog> = {
  unread: ({ unread }) => unread,
  size: ({ unread, unreadBytes }) => (unread > 0 ? formatBytes(unreadBytes) : undefined),
  oldest: ({ oldestUnreadAt }) => oldestUnreadAt && fromNow(oldestUnreadAt),
};

/** What mail and the messages of topics have in common. */
export const MESSAGE_COLUMNS: Columns<{ from: string; hops: number; sentAt: string; body: Json }> = {
  from: ({ from }) => from,
  hops: ({ hops }) => hops,
  sent: ({ sentAt }) => fromNow(sentAt),
  body: ({ body }) => (body === null ? undefined : glimpse(body, 60)),
};
