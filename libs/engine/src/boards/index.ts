export { boardHoldings } from './board-machine.js';
export {
  type Board,
  BOARD_BOUNDS,
  bodyBytes,
  fitting,
  type Head,
  type Lane,
  type Mailbox,
  type Post,
  type Topics,
} from './board.js';
export type { Letter, Turnholder } from './commands.js';
export type { BoardFact } from './events.js';
export { isMail } from './evolve.js';
export { addressed, INBOX, messageId, renderRelay, unreachable } from './mail.js';
export { isArchived, noSuchThread, placeInLine } from './threads.js';
export { matchesTopic, subscribersTo } from './topics.js';
export * from './views.js';
