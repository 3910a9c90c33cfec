export * from './passages.js';
export * from './reach.js';
export { argsOf, pointerMadeBy } from './records.js';
export * from './tool-use-machine.js';
