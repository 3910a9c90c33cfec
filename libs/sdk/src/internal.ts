// What the CLI, the gateway and the test kit share with the SDK. It is no part of the public entry.
export { isAgent } from './define-agent.js';
export * from './implied.js';
