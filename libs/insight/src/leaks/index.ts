export { baselineFrom, type Cost, costsOf } from './cost.js';
export { findLeaks } from './find-leaks.js';
