import type { Facets, FoundRun, ScoreRange } from './archive.js';
import { sql } from './database.js';
import type { Session } from './sql-namespace.js';
import { queryFor } from './terms.js';

const NEWEST = 2000;

/**
 * What is common is found soonest by walking the runs from the newest, and what is rare by the index of terms.
 * The planner guesses badly which is which, and an embedded database gives it no statistics at all. So this
 * walks a short way first, asks the index only if that doesn't fill the page, and leaves the planner no choice.
 */
export async function findRuns(
  session: Session,
  namespace: string,
  { minScore, maxScore, after, ...facets }: Facets & ScoreRange,
  limit: number,
): Promise<FoundRun[]> {
  const query = queryFor(namespace, facets);
  const { score, member } = after && after.score <= maxScore ? after : { score: maxScore + 1, member: '' };

  const [walk] = await session.read<{ walked: number; found: FoundRun[] | null }>(
    sql`set local enable_sort = off`,
    sql`with newest as materialized (
        select score, run as member, summary, terms @@ ${query}::tsquery as matches from muster_runs
        where namespace = ${namespace} and score >= ${minScore} and (score, run) < (${score}::bigint, ${member})
        order by score desc, run desc limit ${NEWEST})
      select (select count(*)::integer from newest) as walked,
        (select json_agg(page order by score desc, member desc) from (
          select score, member, summary from newest where matches
          order by score desc, member desc limit ${limit}) page) as found`,
  );
  const found = walk?.found ?? [];
  if (!walk || walk.walked < NEWEST || found.length === limit) return found;

  // The namespace is among the terms. Naming its column too would tempt the planner with the other indexes.
  return session.read<FoundRun>(
    sql`set local enable_seqscan = off`,
    sql`set local enable_indexscan = off`,
    sql`select score::float8, member, summary from (
        select score, run as member, summary from muster_runs
        where terms @@ ${query}::tsquery and score >= ${minScore} and (score, run) < (${score}::bigint, ${member})
        order by score desc, run desc limit ${limit}) page
      order by page.score desc, member desc`,
  );
}
