import type { Pool, PoolClient, QueryConfig } from 'pg';
import type { Database, Row, Statement } from './database.js';

const MAX_CONNECTIONS = 8;
/** Also how long a call may wait for a connection that others are using. */
const CONNECT_TIMEOUT_MS = 5000;

const ignore = (): void => undefined;

/** A PostgreSQL server. It keeps nothing in a session, so a pooler may stand in between. */
export class ServerDatabase implements Database {
  readonly isBlank = false;
  private pool: Promise<Pool> | undefined;
  private readonly busy = new Set<PoolClient>();
  private isClosed = false;

  constructor(
    private readonly url: string,
    private readonly name: string,
  ) {}

  async run(statements: Statement[], timeoutMs: number): Promise<Row[]> {
    const client = await this.connect();
    // The client's timeout is for a server that hangs. The server's are for a client that does, with locks held.
    const ask = async (query: QueryConfig): Promise<Row[]> =>
      (await client.query<Row>({ ...query, query_timeout: timeoutMs } as QueryConfig)).rows;
    try {
      await ask({
        text: `begin; set local statement_timeout = ${timeoutMs}; set local jit = off;
          set local idle_in_transaction_session_timeout = ${timeoutMs}`,
      });
      let rows: Row[] = [];
      for (const statement of statements) rows = await ask(statement);
      await ask({ text: 'commit' });
      if (this.busy.delete(client)) client.release();
      return rows;
    } finally {
      this.drop(client);
    }
  }

  async close(): Promise<void> {
    if (this.isClosed) return;
    this.isClosed = true;
    for (const client of this.busy) this.drop(client);
    // A server that hangs would never answer the goodbye.
    (await this.pool)?.end().catch(ignore);
  }

  private async connect(): Promise<PoolClient> {
    if (this.isClosed) throw new Error('It has been closed.');
    const client = await (await (this.pool ??= this.openPool())).connect();
    this.busy.add(client);
    return client;
  }

  /** Ending the connection rolls its transaction back. */
  private drop(client: PoolClient): void {
    if (this.busy.delete(client)) client.release(true);
  }

  private async openPool(): Promise<Pool> {
    const { Pool } = await import('pg');
    const pool = new Pool({
      connectionString: this.url,
      application_name: this.name,
      max: MAX_CONNECTIONS,
      connectionTimeoutMillis: CONNECT_TIMEOUT_MS,
      allowExitOnIdle: true,
    });
    // A broken connection fails the call that uses it. Without listeners it would end the process too.
    return pool.on('error', ignore).on('connect', (client) => client.on('error', ignore));
  }
}
