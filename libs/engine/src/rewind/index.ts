export { findStep, planRewind, type RewindPlan, sumOfUsage } from './plan-rewind.js';
export { relianceOn, startOfRewind } from './start-rewind.js';
