import { CLIENT_ADDRESS, type MailDraft } from '#contracts';
import type { Move, Occasion } from './move.js';

/** A message's body names the task and the key that sent it, so that a second copy shows, whatever its id. */
const bodyFor = ({ agent, task }: Occasion, key: string): string => `${agent} ${task.idempotencyKey} ${key}`;

export const publication = (occasion: Occasion, topic: string): Move => ({
  type: 'call',
  key: topic,
  op: 'topic.publish',
  args: { topic, body: { sent: bodyFor(occasion, topic), run: occasion.task.run } },
});

/** The mail and the news that a task sends before it gives its own answer. */
export function correspondent(occasion: Occasion): Move[] {
  const { agent, task, dice, habit, scenario } = occasion;
  const mail = (key: string, draft: MailDraft): Move => ({
    type: 'call',
    key,
    op: 'mail.send',
    args: { ...draft, body: bodyFor(occasion, draft.awaited ? `${key} ${task.run}` : key) },
  });
  const to = dice.pick([...scenario.agents.slice(0, 3).map(({ name }) => name), CLIENT_ADDRESS]);
  const unread = (task.mail ?? []).slice(0, 2);
  const greeting = mail(`to-${to}`, {
    to,
    act: dice.pick(['request', 'inform']),
    conversation: dice.maybe(0.4, 'chat'),
  });
  const news = dice.some([publication(occasion, dice.pick(['news.good', 'news.bad.worse']))], 0.3);
  switch (
    habit(`mail of ${agent}`, [
      'correspondent answers',
      'correspondent always replies',
      'correspondent never answers',
      'correspondent waits for an answer',
    ])
  ) {
    case 'correspondent answers':
      return [
        ...unread.flatMap(({ id, requiresReply }) =>
          requiresReply ? mail(id, { inReplyTo: id, act: 'done' }) : [],
        ),
        ...news,
      ];
    case 'correspondent always replies':
      return [...unread.map(({ id }) => mail(id, { inReplyTo: id, act: 'request' })), greeting];
    case 'correspondent never answers':
      return [greeting, ...news];
    case 'correspondent waits for an answer':
      return task.answers ? [] : [mail(`ask-${to}`, { to, act: 'request', awaited: true })];
  }
}
