export { BusTransport } from './bus-transport.js';
export { createLogger, nestLogger } from './logger.js';
export type { Checks, Readiness } from './readiness.js';
export { MAX_SEGMENT_LENGTH, type Service, type ServiceOptions, startService } from './service.js';
export { parseEnvFile } from './settings/env-file.js';
export { privateUrl } from './settings/oidc-forms.js';
export { type Environment, readSettings, type Settings, SettingsError } from './settings/read-settings.js';
export type { LogLevel, ServiceName } from './settings/table.js';
export { runUntilSignal } from './signals.js';
