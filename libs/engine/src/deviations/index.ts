export * from './register-machine.js';
export { type Fault, faultAt, type Grounds } from './rewinds.js';
export { deviationsOf } from './run-deviations.js';
export * from './search.js';
