export * from './leaks/index.js';
export * from './statistics/index.js';
export * from './trials/index.js';
export * from './validation/index.js';
export * from './reading/index.js';
