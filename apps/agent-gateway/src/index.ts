export { loadAgents } from './load-agents.js';
export { runGateway } from './run-gateway.js';
export { type GatewayOptions, type GatewaySettings, startGateway } from './start-gateway.js';
export { isModule, isTestOrTypes } from './modules/module-agents.js';
export { forgetModules, importedFiles } from './modules/import-module.js';
export { logStrayRejections } from './stray-rejections.js';
