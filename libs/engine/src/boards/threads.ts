import { didYouMean, formatTime, Payload, quoted, Refusal, type ThreadTurn } from '#contracts';
import type { CommandOf } from '../commands.js';
import { THREADS_PREFIX } from '../logs.js';
import type { Context } from '../machine.js';
import { type Board, BOARD_BOUNDS, fitting, type Lane } from './board.js';
import type { Turnholder } from './commands.js';
import type { BoardFact } from './events.js';
import { isSameReader } from './evolve.js';
import { moveCursors } from './lanes.js';

const STALEST_NAMED = 5;

export const agentOf = ({ log }: Board): string => log.slice(THREADS_PREFIX.length);

export const isArchived = ({ archivedAtMs }: Lane): boolean => archivedAtMs !== undefined;

export const noSuchThread = (board: Board, thread: string): Refusal =>
  new Refusal(
    'not-found',
    `The agent ${agentOf(board)} has no thread ${quoted(thread)}.${didYouMean(thread, board.lanes.keys())}`,
  );

/** 0 for the reader that has the turn, and -1 for one that is not in line. */
export const placeInLine = (lane: Lane | undefined, reader: Turnholder): number =>
  lane?.line.findIndex((one) => isSameReader(one, reader)) ?? -1;

/** Puts the reader in line. A thread that is new or archived is opened for it, below the agent's ceiling. */
export function claimTurn(
  board: Board,
  { thread, reader }: CommandOf<'claim-turn'>,
  context: Context,
): BoardFact[] | Refusal {
  const lane = board.lanes.get(thread);
  const claim: BoardFact = { type: 'turn-claimed', data: { lane: thread, reader } };
  if (lane && !isArchived(lane))
    return placeInLine(lane, reader) === -1 && lane.line.length < BOARD_BOUNDS.line ? [claim] : [];
  return atCeiling(board, context) ?? [{ type: 'lane-opened', data: { lane: thread } }, claim];
}

function atCeiling(board: Board, { policy, limits }: Context): Refusal | undefined {
  const agent = agentOf(board);
  const limit = policy.catalog.Agent.get(agent)?.maxThreads ?? limits.maxThreads;
  const open = [...board.lanes.values()].filter((lane) => !isArchived(lane));
  if (open.length < limit) return undefined;
  const stalest = open.sort((a, b) => a.usedAtMs - b.usedAtMs).slice(0, STALEST_NAMED);
  const names = stalest.map(({ name }) => name).join(', ');
  const message = `The agent ${agent} is at its ceiling of ${limit} threads. Archive one. The stalest: ${names}.`;
  return new Refusal('ceiling-reached', message, { limit });
}

/** Takes the reader out of the line. If it had the turn, its task joins the history, and the oldest make room. */
export function endTurn(
  board: Board,
  { thread, reader, result }: CommandOf<'end-turn'>,
  { now, limits }: Context,
): BoardFact[] {
  const lane = board.lanes.get(thread);
  const place = placeInLine(lane, reader);
  if (!lane || place === -1) return [];
  const ended: BoardFact = { type: 'turn-ended', data: { lane: thread, reader } };
  const id = `${reader.run}-${reader.node}`;
  // A gather that was delayed can claim a turn that has been handed in.
  if (place > 0 || !result || board.known.has(id)) return [ended];
  const body = turnOf(reader.run, result, limits.maxThreadBytes);
  const newestFirst = [body, ...lane.unread.map((turn) => turn.body).reverse()];
  // Less a comma each, so that the history as a whole is within the limit.
  const kept = fitting(
    newestFirst,
    { count: Infinity, bytes: limits.maxThreadBytes - 1 },
    ({ bytes }) => bytes + 1,
  );
  const lastDropped = lane.unread[lane.unread.length - kept.length];
  return [
    ...moveCursors(board, { [thread]: lastDropped?.seq ?? 0 }),
    { type: 'posted', data: { head: { id, sentAt: formatTime(now) }, body, lanes: [thread] } },
    ended,
  ];
}

/** A turn that would not fit even alone loses its larger value, and if need be the other. */
function turnOf(
  run: string,
  { input, outcome: { output, error }, sensitive }: NonNullable<CommandOf<'end-turn'>['result']>,
  maxBytes: number,
): Payload {
  const values = { input, output };
  const omitted: NonNullable<ThreadTurn['omitted']> = [];
  const write = (): Payload =>
    Payload.fromText(
      JSON.stringify({ run, sensitive, ...values, error, omitted: omitted.length > 0 ? omitted : undefined }),
    );
  const largerFirst = !output
    ? (['input'] as const)
    : output.bytes > input.bytes
      ? (['output', 'input'] as const)
      : (['input', 'output'] as const);
  for (const name of largerFirst) {
    const turn = values.input.bytes + (values.output?.bytes ?? 0) < maxBytes ? write() : undefined;
    if (turn && turn.bytes + '[]'.length <= maxBytes) return turn;
    values[name] = Payload.of(null);
    omitted.push(name);
  }
  return write();
}

/** Past the archive's bounds, the threads that have been there longest are deleted. */
export function archiveThread(board: Board, { thread }: CommandOf<'archive-thread'>): BoardFact[] | Refusal {
  const lane = board.lanes.get(thread);
  if (!lane) return noSuchThread(board, thread);
  if (isArchived(lane)) return [];
  const [holder] = lane.line;
  if (holder)
    return new Refusal('thread-busy', `The thread ${thread} is busy with a task of the run ${holder.run}.`);
  const archived = [...board.lanes.values()].filter(isArchived).sort((a, b) => a.usedAtMs - b.usedAtMs);
  const newestFirst = [...archived, lane].reverse();
  const kept = fitting(newestFirst, BOARD_BOUNDS.archive, ({ bytes }) => bytes);
  return [
    { type: 'lane-archived', data: { lane: thread } },
    ...newestFirst.slice(kept.length).map(({ name, unread }): BoardFact => ({
      type: 'lane-removed',
      data: { lane: name, unread: unread.length },
    })),
  ];
}
