export { freezesHolding } from '../kernel/freeze.js';
export { type Freeze, freezeKey, freezesOverAgent, freezeView } from '../policy/freezes.js';
export { controlsView } from '../views/controls-view.js';
export { comparisonView } from '../views/takeover-view.js';
export type { FreezeFact, FreezeFile } from './freeze-file.js';
export { freezeHoldings } from './freeze-machine.js';
export type { SigningKey } from './key-machine.js';
export { childRunsOf, Recollection } from './recollection.js';
