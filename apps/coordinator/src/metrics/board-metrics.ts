import { ACTS } from '#contracts';
import { isMail, THREADS_PREFIX, TOPICS_LOG } from '#engine';
import { BY_AGENT, BY_NAMESPACE, type Instruments } from '#service';
import type { EventFeed } from './event-feed.js';

// Topics and threads are named by users at run time, so neither is ever a label.

const ownerOf = (log: string): string => log.slice(log.indexOf(':') + 1);

export function countMail(make: Instruments, { otherLogs }: EventFeed): void {
  const messages = make.counter(
    'muster_mail_messages_total',
    { ...BY_NAMESPACE, to: 'as-seen', act: ACTS },
    'Messages that reached a mailbox, notices of expiry included.',
  );
  const requests = make.counter(
    'muster_mail_requests_closed_total',
    { ...BY_NAMESPACE, to: 'as-seen', outcome: ['answered', 'expired'] },
    'Messages that required a reply, by how that ended.',
  );
  otherLogs.on('posted', ({ data: { head } }, muster_namespace, log) => {
    const isMailbox = log !== TOPICS_LOG && !log.startsWith(THREADS_PREFIX);
    if (isMailbox && isMail(head)) messages.inc({ muster_namespace, to: ownerOf(log), act: head.act });
  });
  otherLogs.on('request-closed', ({ data }, muster_namespace, log) =>
    requests.inc({ muster_namespace, to: ownerOf(log), outcome: data.head.error ? 'expired' : 'answered' }),
  );
}

export function countTopics(make: Instruments, { otherLogs }: EventFeed): void {
  const published = make.counter(
    'muster_topic_messages_total',
    { ...BY_NAMESPACE, matched: ['true', 'false'] },
    'Messages that were published, by whether any subscription wanted them.',
  );
  const delivered = make.counter(
    'muster_subscription_messages_total',
    {
      ...BY_NAMESPACE,
      subscription: 'named',
      outcome: ['received', 'read', 'started', 'rejected', 'dropped'],
    },
    'Messages that a subscription received, and again by what became of them.',
  );
  otherLogs.on('posted', ({ data: { lanes } }, muster_namespace, log) => {
    if (log !== TOPICS_LOG) return;
    published.inc({ muster_namespace, matched: lanes.length > 0 ? 'true' : 'false' });
    for (const subscription of lanes) delivered.inc({ muster_namespace, subscription, outcome: 'received' });
  });
  otherLogs.on('cursor-moved', ({ data: { lane, error, run, count } }, muster_namespace, log) => {
    const outcome = error ? 'rejected' : run ? 'started' : 'read';
    if (log === TOPICS_LOG) delivered.inc({ muster_namespace, subscription: lane, outcome }, count);
  });
  otherLogs.on('lane-removed', ({ data: { lane, unread } }, muster_namespace, log) => {
    if (log === TOPICS_LOG)
      delivered.inc({ muster_namespace, subscription: lane, outcome: 'dropped' }, unread);
  });
}

const THREAD_CHANGES = [
  ['lane-opened', 'opened'],
  ['posted', 'turn'],
  ['lane-archived', 'archived'],
  ['lane-removed', 'pruned'],
] as const;

export function countThreads(make: Instruments, { otherLogs }: EventFeed): void {
  const changes = make.counter(
    'muster_thread_changes_total',
    { ...BY_AGENT, change: THREAD_CHANGES.map(([, change]) => change) },
    'What happened to threads.',
  );
  for (const [type, change] of THREAD_CHANGES) {
    otherLogs.on(type, (_event, muster_namespace, log) => {
      if (log.startsWith(THREADS_PREFIX)) changes.inc({ muster_namespace, agent: ownerOf(log), change });
    });
  }
}
