export { isEscalation } from '../escalations.js';
export * from './examine.js';
export * from './stages.js';
