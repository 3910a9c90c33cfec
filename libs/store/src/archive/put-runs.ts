import { formatTime } from '#contracts';
import type { ArchivedRun } from './archive.js';
import { sql, type Statement } from './database.js';
import { termsOf } from './terms.js';

/** PostgreSQL's text holds neither NUL nor half of a surrogate pair. */
const storable = (text: string): string => text.replaceAll(/[\0\p{Cs}]/gu, '\uFFFD');

/**
 * The first statement locks each trace, and decides whether the given one takes its place. The others act only
 * where it did, which they tell by the head.
 */
export function putting(namespace: string, runs: ArchivedRun[], overrules: boolean): Statement[] {
  const traces = runs.map(({ id, head, entries, dataKey, reservesId }) => ({
    run: id,
    head,
    reserves: reservesId,
    ...dataKey,
    entries,
  }));
  const listings = runs.map(({ id, head, score, closedAtMs, isErased, summary, facets }) => ({
    run: id,
    head,
    score,
    closed: formatTime(closedAtMs),
    erased: isErased,
    summary,
    terms: termsOf(namespace, facets),
  }));
  const passages = runs.flatMap(({ head, passages }) =>
    passages.map(({ node, text, ...passage }, place) => ({
      ...passage,
      head,
      place,
      node: storable(node),
      text: storable(text),
    })),
  );
  const ids = runs.map(({ id }) => id);
  const erased = runs.filter(({ isErased }) => isErased).map(({ id }) => id);
  return [
    // A stored key is never replaced here, since it may have been rotated after the given one was read.
    sql`insert into muster_traces as stored (namespace, run, head, reserves_id, wrapped_key, key_indexes, entries)
      select ${namespace}, run, head, reserves, wrapped, indexes, entries
      from json_to_recordset(${traces})
        as given (run text, head text, reserves boolean, wrapped text, indexes text[], entries text[])
      order by run
      on conflict (namespace, run) do update set
        head = excluded.head,
        entries = excluded.entries,
        wrapped_key = case when excluded.wrapped_key is not null then stored.wrapped_key end,
        key_indexes = case when excluded.wrapped_key is not null then stored.key_indexes end
      where ${overrules} or (
        stored.head <> excluded.head and excluded.entries[:cardinality(stored.entries)] = stored.entries)`,
    sql`insert into muster_runs (namespace, run, score, closed_at, is_erased, summary, terms)
      select namespace, run, score, closed, erased, summary, array_to_tsvector(terms)
      from json_to_recordset(${listings})
        as given (run text, head text, score bigint, closed timestamptz, erased boolean, summary text, terms text[])
      join muster_traces using (run, head)
      where namespace = ${namespace} and muster_traces.run = any (array(select json_array_elements_text(${ids})))
      on conflict (namespace, run) do update set
        is_erased = excluded.is_erased, summary = excluded.summary, terms = excluded.terms`,
    sql`insert into muster_passages (namespace, run, place, seq, node, type, text)
      select namespace, run, place, seq, node, type, text
      from json_to_recordset(${passages})
        as given (run text, head text, place integer, seq integer, node text, type text, text text)
      join muster_traces using (run, head)
      where namespace = ${namespace} and muster_traces.run = any (array(select json_array_elements_text(${ids})))
      on conflict do nothing`,
    sql`delete from muster_passages where namespace = ${namespace} and run in (
      select run from muster_runs where namespace = ${namespace} and is_erased
        and run = any (array(select json_array_elements_text(${erased}))))`,
  ];
}
