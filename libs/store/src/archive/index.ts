export type * from './archive.js';
export { type Database, type Row, sql, type Statement } from './database.js';
export { ServerDatabase } from './server-database.js';
export { SqlArchive } from './sql-archive.js';
