import { type Command, mailboxLog, type Outgoing, threadsLog, TOPICS_LOG } from '#engine';
import type { BoardAccess } from './board-access.js';

/** How far one gathering read: in the mailbox, and by subscription. The run keeps it, and knows nothing of it. */
export type Cursors = Partial<Record<'mail' | 'topics', Record<string, number>>>;

/**
 * What a task has read counts as read if it completed. Its turn ends in any case. The boards are told at
 * once, so that a step which the same commit opened finds all three as this one left them.
 */
export async function handIn(
  boards: BoardAccess,
  handing: Extract<Outgoing, { type: 'hand-in' }>,
): Promise<void> {
  const {
    reader: { run, node, agent, thread },
    input,
    outcome,
    sensitive,
  } = handing;
  const { mail, topics } = ((outcome.state === 'completed' && handing.cursors) || {}) as Cursors;
  const commands: [string, Command][] = [];
  if (mail) commands.push([mailboxLog(agent), { type: 'move-cursors', cursors: mail }]);
  if (topics) commands.push([TOPICS_LOG, { type: 'move-cursors', cursors: topics }]);
  if (thread !== undefined)
    commands.push([
      threadsLog(agent),
      { type: 'end-turn', thread, reader: { run, node }, result: { input, outcome, sensitive } },
    ]);
  await Promise.all(commands.map(([log, command]) => boards.tell(log, command)));
}
