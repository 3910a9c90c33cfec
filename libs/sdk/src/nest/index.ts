export { Agent, type AgentMethodOptions } from './agent-decorator.js';
export { MusterModule } from './muster-module.js';
export { MusterWorker } from './muster-worker.js';
export type { MusterModuleOptions } from './options.js';
