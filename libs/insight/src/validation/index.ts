export * from './examine.js';
export * from './stages.js';
