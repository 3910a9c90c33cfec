import { type Limits, type Payload, Refusal } from '#contracts';
import { type Board, BOARD_BOUNDS, type Known, type Lane } from './board.js';
import type { BoardFact } from './events.js';

const RETRY_AFTER_MS = 1000;

export const full = (message: string, limit: number): Refusal =>
  new Refusal('mailbox-full', message, { limit, retryAfterMs: RETRY_AFTER_MS });

/** Why a lane can't take this body, if it can't. `owner` begins a sentence. */
export function noRoomIn(
  lane: Lane | undefined,
  body: Payload,
  owner: string,
  limits: Limits,
): Refusal | undefined {
  if (!lane || lane.unread.length === 0) return undefined;
  const { maxMailboxMessages: count } = limits;
  const { laneBytes } = BOARD_BOUNDS;
  if (lane.unread.length >= count)
    return full(`${owner} is at its limit of ${count} unread messages.`, count);
  if (lane.bytes + body.bytes <= laneBytes) return undefined;
  return full(`${owner} would have more unread than its limit of ${laneBytes} bytes.`, laneBytes);
}

export function tooManyHops(hops: number, what: string, { maxHops: limit }: Limits): Refusal | undefined {
  if (hops <= limit) return undefined;
  return new Refusal('hop-limit', `${what} has reached its limit of ${limit} hops.`, { limit });
}

/** What to decide about a message that has been taken already. */
export function repeated({ head, requestHash: first }: Known, requestHash: string | undefined): [] | Refusal {
  if (first === requestHash) return [];
  return new Refusal(
    'idempotency-conflict',
    `This idempotency key sent the message ${head.id}, with another body.`,
  );
}

/** A cursor never moves back, nor past what has been posted. */
export function moveCursors(board: Board, cursors: Record<string, number>): BoardFact[] {
  return Object.entries(cursors).flatMap(([lane, through]): BoardFact[] => {
    const unread = board.lanes.get(lane)?.unread ?? [];
    const count = unread.findLastIndex(({ seq }) => seq <= through) + 1;
    const last = unread[count - 1];
    return last ? [{ type: 'cursor-moved', data: { lane, through: last.seq, count } }] : [];
  });
}
