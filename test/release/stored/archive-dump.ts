import { Client } from 'pg';
import { silentLogger } from '#contracts';
import { ServerDatabase, SqlArchive } from '#store';

const SCHEMA_CHANGE = /^(?:create|alter|drop)\b/;
/** In the order of their making, which puts each after those that it refers to. */
const TABLES = `select relname as name from pg_class where relkind = 'r' and relname like 'muster\\_%' order by oid`;
const SEQUENCES = `select sequencename as name, last_value from pg_sequences where last_value is not null`;
const SCHEMA = `
  select concat_ws(' ', attrelid::regclass, attname, format_type(atttypid, atttypmod), nullif(attcollation, 0)::regcollation,
      case when attnotnull then 'not null' end, nullif(attidentity, ''), pg_get_expr(adbin, adrelid)) as part
    from pg_attribute join pg_class on pg_class.oid = attrelid left join pg_attrdef on (adrelid, adnum) = (attrelid, attnum)
    where relkind = 'r' and relname like 'muster\\_%' and attnum > 0 and not attisdropped
  union select indexdef from pg_indexes where tablename like 'muster\\_%'
  union select concat_ws(' ', conrelid::regclass, pg_get_constraintdef(oid))
    from pg_constraint where conrelid::regclass::text like 'muster\\_%'
  order by part`;

export async function withPostgres<Result>(
  url: string,
  work: (client: Client) => Promise<Result>,
): Promise<Result> {
  const client = new Client(url);
  await client.connect();
  return work(client).finally(() => client.end());
}

/** Migrates an empty database, and answers the statements that made its schema. pg_dump's would tie a fixture to one server. */
export async function makeSchema(url: string): Promise<string[]> {
  const changes = new Set<string>();
  const database = new ServerDatabase(url, 'muster fixture');
  const run = database.run.bind(database);
  database.run = (statements, timeoutMs) => {
    for (const { text } of statements) if (SCHEMA_CHANGE.test(text)) changes.add(text);
    return run(statements, timeoutMs);
  };
  await new SqlArchive(database, silentLogger).reach().finally(() => database.close());
  return [...changes];
}

/** Its columns, indexes and constraints, once it has been migrated. */
export async function migratedSchemaOf(url: string): Promise<string[]> {
  await makeSchema(url);
  const { rows } = await withPostgres(url, (client) => client.query<{ part: string }>(SCHEMA));
  return rows.map(({ part }) => part);
}

/** The statements that fill the schema as it is filled now. */
export const dumpRows = (url: string): Promise<string[]> =>
  withPostgres(url, async (client) => {
    const statements: string[] = [];
    for (const { name } of (await client.query<{ name: string }>(TABLES)).rows) {
      const { rows } = await client.query<{ row: string }>(`select to_json(t)::text as row from ${name} t`);
      const insert = `insert into ${name} overriding system value select * from json_populate_record`;
      statements.push(...rows.map(({ row }) => `${insert}(null::${name}, $row$${row}$row$)`));
    }
    const { rows } = await client.query<{ name: string; last_value: string }>(SEQUENCES);
    return [...statements, ...rows.map(({ name, last_value: last }) => `select setval('${name}', ${last})`)];
  });
