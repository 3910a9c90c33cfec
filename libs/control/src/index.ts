export type { WebhookSettings } from './commit/webhooks.js';
export { connect, type Connections } from './connections.js';
export * from './coordinator.js';
export type { Dependencies } from './dependencies.js';
export { LoadedLog } from './logs/loaded-log.js';
export type { Observer } from './observer.js';
export type { Patience } from './operations/patience.js';
export type { StartOptions } from './operations/runs.js';
export * from './watchdog.js';
