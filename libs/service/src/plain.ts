// As #service/plain: what a process needs that is no service, and must not load Nest.
export { createLogger } from './logger.js';
export { parseEnvFile } from './settings/env-file.js';
export { type Environment, readSettings, type Settings } from './settings/read-settings.js';
