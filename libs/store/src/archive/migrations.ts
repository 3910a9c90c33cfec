import { type Database, sql, type Statement } from './database.js';

const TIMEOUT_MS = { asking: 10_000, migrating: 600_000 };

/** Services that start together take turns. The number is "muster" in ASCII. */
const TAKE_TURN = sql`select pg_advisory_xact_lock(120351215543666)`;

/** Only ever add to the end. Each is applied once, in one transaction. */
const MIGRATIONS: Statement[][] = [
  [
    sql`create table muster_traces (
      namespace text collate "C" not null,
      run text collate "C" not null,
      head text not null,
      reserves_id boolean not null,
      wrapped_key text,
      key_indexes text[],
      entries text[] not null,
      primary key (namespace, run))`,
    sql`create index muster_traces_by_key on muster_traces using gin (key_indexes) where key_indexes is not null`,
    // Apart from the traces, so that a search reads narrow rows.
    sql`create table muster_runs (
      namespace text collate "C" not null,
      run text collate "C" not null,
      score bigint not null,
      closed_at timestamptz not null,
      is_erased boolean not null,
      summary text not null,
      terms tsvector not null,
      primary key (namespace, run),
      foreign key (namespace, run) references muster_traces on delete cascade)`,
    sql`create index muster_runs_by_age on muster_runs (namespace, score, run)`,
    sql`create index muster_runs_by_closing on muster_runs (namespace, closed_at)`,
    sql`create index muster_runs_by_terms on muster_runs using gin (terms)`,
    sql`create table muster_passages (
      id bigint generated always as identity primary key,
      namespace text collate "C" not null,
      run text collate "C" not null,
      place integer not null,
      seq integer not null,
      node text not null,
      type text not null,
      text text not null,
      model text collate "C" not null default '',
      unique (namespace, run, place),
      foreign key (namespace, run) references muster_traces on delete cascade)`,
    sql`create index muster_passages_by_model on muster_passages (namespace, model)`,
  ],
];

const KNOWN = `and this Muster knows ${MIGRATIONS.length}. Run the later release that wrote it.`;

/** Goes before each write, since a later release may have migrated the schema while this one ran. */
export const CHECK_VERSION: Statement = {
  text: `do $$ declare held integer := (select max(version) from muster_migrations); begin
    if held > ${MIGRATIONS.length} then raise 'Its schema has version %, ${KNOWN}', held; end if; end $$`,
  values: [],
};

/** No migration, since a server may lack pgvector, and may get it at any time. */
export const VECTOR_SCHEMA: Statement[] = [
  TAKE_TURN,
  sql`create extension if not exists vector`,
  sql`create table if not exists muster_embeddings (
    passage bigint primary key references muster_passages on delete cascade,
    embedding vector not null)`,
];

export async function migrate(database: Database): Promise<void> {
  for (let version = await versionOf(database); version !== MIGRATIONS.length; version++) {
    const steps = MIGRATIONS[version];
    if (!steps) throw new Error(`Its schema has version ${version}, ${KNOWN}`);
    const claim = sql`insert into muster_migrations (version) values (${version + 1})`;
    try {
      await database.run([TAKE_TURN, claim, ...steps], TIMEOUT_MS.migrating);
    } catch (error) {
      const hasAnotherDoneIt = (await versionOf(database)) > version;
      if (!hasAnotherDoneIt) throw error;
    }
  }
}

async function versionOf(database: Database): Promise<number> {
  const [row] = await database.run(
    [
      TAKE_TURN,
      sql`create table if not exists muster_migrations (
        version integer primary key,
        applied_at timestamptz not null default now())`,
      sql`select coalesce(max(version), 0) as version from muster_migrations`,
    ],
    TIMEOUT_MS.asking,
  );
  return Number(row?.version);
}
