import { type BoardFact, isMail, THREADS_PREFIX, TOPICS_LOG } from '#engine';
import type { Instruments } from './instruments.js';

const instrumentsOf = (make: Instruments) => ({
  mail: make.counter(
    'muster_mail_messages_total',
    ['namespace', 'to', 'act'],
    'Messages that reached a mailbox.',
  ),
  requests: make.counter(
    'muster_mail_requests_closed_total',
    ['namespace', 'to', 'outcome'],
    'Messages that required a reply, by how that ended.',
  ),
  published: make.counter(
    'muster_topic_messages_total',
    ['namespace', 'matched'],
    'Messages that were published.',
  ),
  subscriptions: make.counter(
    'muster_subscription_messages_total',
    ['namespace', 'subscription', 'outcome'],
    'What became of the messages that reached a subscription.',
  ),
  threads: make.counter(
    'muster_thread_changes_total',
    ['namespace', 'agent', 'change'],
    'What happened to threads.',
  ),
});

const THREAD_CHANGES: Partial<Record<BoardFact['type'], string>> = {
  'lane-opened': 'opened',
  posted: 'turn',
  'lane-archived': 'archived',
  'lane-removed': 'pruned',
};

/** Topics and threads are named by users at run time, so neither is ever a label. */
export class BoardMetrics {
  private readonly of: ReturnType<typeof instrumentsOf>;

  constructor(make: Instruments) {
    this.of = instrumentsOf(make);
  }

  count(namespace: string, log: string, fact: BoardFact): void {
    const owner = log.slice(log.indexOf(':') + 1);
    if (log === TOPICS_LOG) this.countTopics(namespace, fact);
    else if (log.startsWith(THREADS_PREFIX)) {
      const change = THREAD_CHANGES[fact.type];
      if (change) this.of.threads.inc({ namespace, agent: owner, change });
    } else if (fact.type === 'posted' && isMail(fact.data.head)) {
      this.of.mail.inc({ namespace, to: owner, act: fact.data.head.act });
    } else if (fact.type === 'request-closed') {
      this.of.requests.inc({ namespace, to: owner, outcome: fact.data.head.error ? 'expired' : 'answered' });
    }
  }

  private countTopics(namespace: string, { type, data }: BoardFact): void {
    const add = (subscription: string, outcome: string, count = 1): void =>
      this.of.subscriptions.inc({ namespace, subscription, outcome }, count);
    if (type === 'posted') {
      this.of.published.inc({ namespace, matched: String(data.lanes.length > 0) });
      for (const lane of data.lanes) add(lane, 'received');
    }
    if (type === 'cursor-moved')
      add(data.lane, data.error ? 'rejected' : data.run ? 'started' : 'read', data.count);
    if (type === 'lane-removed') add(data.lane, 'dropped', data.unread);
  }
}
