export * from './audit-rows.js';
export * from './audit-trials.js';
