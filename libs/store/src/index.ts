export * from './store.js';
export * from './archive/index.js';
export { MemoryStore, type MemoryStoreOptions } from './memory/memory-store.js';
export { RedisStore, type RedisStoreOptions } from './redis/redis-store.js';
export * from './blobs/index.js';
export { STORED_FORMAT } from './format.js';
