export * from './arms.js';
export type * from './commands.js';
export { noTrial } from './decide-trials.js';
export { cancelsOfShadows } from './run-routing.js';
export * from './sample-machine.js';
export * from './trials.js';
