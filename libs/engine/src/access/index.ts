export { type Actions, actionViews, boundedAction } from './action-machine.js';
export type { Denials } from './commands.js';
export { hasExpired, oversees } from './rights.js';
export { type Token, type Tokens, tokenView } from './token-machine.js';
