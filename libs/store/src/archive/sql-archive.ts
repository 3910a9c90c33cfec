import { type Logger, messageOf, Refusal } from '#contracts';
import type { Archive, ArchiveReport, NamespaceArchive } from './archive.js';
import { type Database, sql, type Statement } from './database.js';
import { CHECK_VERSION, migrate, VECTOR_SCHEMA } from './migrations.js';
import { type Session, SqlNamespace } from './sql-namespace.js';

const TIMEOUT_MS = { reading: 10_000, writing: 60_000 };

/** The archive, on either kind of database. */
export class SqlArchive implements Archive, Session {
  private migrating: Promise<void> | undefined;
  private hasVectors = false;
  private trouble: string | undefined;

  constructor(
    private readonly database: Database,
    private readonly logger: Logger,
  ) {}

  get isBlank(): boolean {
    return this.database.isBlank;
  }

  namespace(name: string): NamespaceArchive {
    return new SqlNamespace(this, name);
  }

  async reach(): Promise<void> {
    await this.run([sql`select 1`], TIMEOUT_MS.reading);
  }

  async inspect(): Promise<ArchiveReport> {
    const asking = sql`select json_build_object(
      'version', split_part(current_setting('server_version'), ' ', 1),
      'encoding', current_setting('server_encoding'),
      'hasPgvector', exists (select from pg_available_extensions where name = 'vector')) as report`;
    const [row] = await this.run<{ report: ArchiveReport }>([asking], TIMEOUT_MS.reading);
    if (!row) throw new Error('The archive told nothing of itself.');
    return row.report;
  }

  async prepareVectors(): Promise<boolean> {
    if (this.hasVectors || !(await this.inspect()).hasPgvector) return this.hasVectors;
    await this.write(...VECTOR_SCHEMA);
    return (this.hasVectors = true);
  }

  close(): Promise<void> {
    return this.database.close();
  }

  read<Shape>(...statements: Statement[]): Promise<Shape[]> {
    return this.isBlank ? Promise.resolve([]) : this.run(statements, TIMEOUT_MS.reading);
  }

  write<Shape>(...statements: Statement[]): Promise<Shape[]> {
    return this.run([CHECK_VERSION, ...statements], TIMEOUT_MS.writing);
  }

  private async run<Shape>(statements: Statement[], timeoutMs: number): Promise<Shape[]> {
    try {
      await (this.migrating ??= migrate(this.database));
      const rows = await this.database.run(statements, timeoutMs);
      if (this.trouble !== undefined) this.logger.info({}, 'The archive answers again.');
      this.trouble = undefined;
      return rows as Shape[];
    } catch (error) {
      // What answers next at this address may be another database.
      this.migrating = undefined;
      this.hasVectors = false;
      const reason = reasonOf(error);
      if (reason !== this.trouble) this.logger.warn({ reason }, 'The archive failed.');
      this.trouble = reason;
      throw new Refusal('archive-unavailable', `The archive failed: ${reason}`);
    }
  }
}

/** A host with several addresses fails once for each, under an error that says nothing. */
const reasonOf = (error: unknown): string =>
  messageOf(error instanceof AggregateError ? error.errors[0] : error);
