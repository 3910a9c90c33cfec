export * from './holm.js';
export * from './means.js';
export * from './proportions.js';
