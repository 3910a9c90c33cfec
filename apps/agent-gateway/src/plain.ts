// As #agent-gateway/plain: loading agents without serving them, and so without Nest.
export { loadAgents } from './load-agents.js';
export { isModule, isTestOrTypes } from './modules/module-agents.js';
