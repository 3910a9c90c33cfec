import { formatTime } from '#contracts';
import type { DataKey, LogPage } from '../store.js';
import type {
  ArchivedRun,
  Facets,
  FoundRun,
  Holding,
  NamespaceArchive,
  ScoreRange,
  VectorIndex,
} from './archive.js';
import { sql, type Statement } from './database.js';
import { findRuns } from './find-runs.js';
import { putting } from './put-runs.js';
import { SqlVectors } from './sql-vectors.js';

/** Each call is one transaction, and answers the rows of its last statement. The caller vouches for their shape. */
export interface Session {
  read<Shape>(...statements: Statement[]): Promise<Shape[]>;
  write<Shape>(...statements: Statement[]): Promise<Shape[]>;
}

export class SqlNamespace implements NamespaceArchive {
  readonly vectors: VectorIndex;

  constructor(
    private readonly session: Session,
    private readonly name: string,
  ) {
    this.vectors = new SqlVectors(session, name);
  }

  async put(runs: ArchivedRun[], { overrules } = { overrules: false }): Promise<Map<string, string>> {
    const rows = await this.session.write<{ run: string; head: string }>(
      ...putting(this.name, runs, overrules),
      sql`select run, head from muster_traces
        where namespace = ${this.name} and run = any (array(select json_array_elements_text(${runs.map(({ id }) => id)})))`,
    );
    return new Map(rows.map(({ run, head }) => [run, head]));
  }

  async read(run: string, offset: number): Promise<LogPage> {
    const [page] = await this.session.read<LogPage>(
      sql`select head, cardinality(entries) as length, to_json(entries[${offset + 1}::integer:]) as entries
        from muster_traces where namespace = ${this.name} and run = ${run}`,
    );
    return page ?? { head: '', length: 0, entries: [] };
  }

  async holdings(runs: string[]): Promise<Map<string, Holding>> {
    const rows = await this.session.read<{ run: string; head: string; key: string | null; keeps: boolean }>(
      sql`select run, head, wrapped_key as key, reserves_id as keeps from muster_traces
        where namespace = ${this.name} and run = any (array(select json_array_elements_text(${runs})))`,
    );
    return new Map(
      rows.map(({ run, head, key, keeps }) => [
        run,
        { head, wrappedKey: key ?? undefined, reservesId: keeps },
      ]),
    );
  }

  async summaries(runs: string[]): Promise<(string | undefined)[]> {
    const rows = await this.session.read<{ run: string; summary: string }>(
      sql`select run, summary from muster_runs
        where namespace = ${this.name} and run = any (array(select json_array_elements_text(${runs})))`,
    );
    const summaries = new Map(rows.map(({ run, summary }) => [run, summary]));
    return runs.map((run) => summaries.get(run));
  }

  async dataKey(run: string): Promise<DataKey | undefined> {
    const [key] = await this.session.read<DataKey>(
      sql`select wrapped_key as wrapped, to_json(key_indexes) as indexes from muster_traces
        where namespace = ${this.name} and run = ${run} and wrapped_key is not null`,
    );
    return key;
  }

  async swapDataKeys(swaps: { log: string; from: string; to: DataKey }[]): Promise<number> {
    const given = swaps.map(({ log, from, to }) => ({ log, old: from, ...to }));
    const swapped = await this.session.write(
      sql`update muster_traces set wrapped_key = wrapped, key_indexes = indexes
        from json_to_recordset(${given}) as given (log text, old text, wrapped text, indexes text[])
        where namespace = ${this.name} and run = log and wrapped_key = old returning run`,
    );
    return swapped.length;
  }

  async keyed(index: string, limit: number): Promise<string[]> {
    const rows = await this.session.read<{ run: string }>(
      sql`select run from muster_traces
        where namespace = ${this.name} and key_indexes @> array[${index}::text] limit ${limit}`,
    );
    return rows.map(({ run }) => run);
  }

  countKeyed(indexes: string[]): Promise<number[]> {
    const count = async (index: string): Promise<number> => {
      const [row] = await this.session.read<{ count: number }>(
        sql`select count(*)::integer from muster_traces
          where namespace = ${this.name} and key_indexes @> array[${index}::text]`,
      );
      return row?.count ?? 0;
    };
    return Promise.all(indexes.map(count));
  }

  find(filter: Facets & ScoreRange, limit: number): Promise<FoundRun[]> {
    return findRuns(this.session, this.name, filter, limit);
  }

  async closedBy(atMs: number, limit: number): Promise<string[]> {
    const rows = await this.session.read<{ run: string }>(
      sql`select run from muster_runs
        where namespace = ${this.name} and closed_at <= ${formatTime(atMs)}::text::timestamptz
        order by closed_at limit ${limit}`,
    );
    return rows.map(({ run }) => run);
  }

  async remove(runs: string[]): Promise<void> {
    await this.session.write(
      sql`delete from muster_traces
        where namespace = ${this.name} and run = any (array(select json_array_elements_text(${runs})))`,
    );
  }
}
