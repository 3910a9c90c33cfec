export { findStep, planRewind, type RewindPlan } from './plan-rewind.js';
export { sumOfUsage } from '../kernel/budget.js';
export { relianceOn, startOfRewind } from './start-rewind.js';
