export * from './find-programs.js';
export { withLock } from './folder-lock.js';
export { freePort } from './ports.js';
export type { PrivateServer } from './private-server.js';
export type { RabbitProgram, RedisProgram } from './programs.js';
export { addVhost, rabbitmqctl, rabbitmqctlReading, type RabbitNode } from './rabbit-node.js';
export * from './rabbit.js';
export * from './redis.js';
export { findExecutable, type Package } from './programs.js';
