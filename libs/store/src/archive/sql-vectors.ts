import type { Passage } from '#contracts';
import type { Facets, PendingPassage, VectorIndex } from './archive.js';
import { sql } from './database.js';
import { findRuns } from './find-runs.js';
import type { Session } from './sql-namespace.js';

/** The search is exact, so its reach is bounded. */
const MAX_SEARCHED = { runs: 1000, passages: 20_000 };

/** Each passage notes the model that it was last given to, so another model takes them all up again. */
export class SqlVectors implements VectorIndex {
  constructor(
    private readonly session: Session,
    private readonly namespace: string,
  ) {}

  pending(model: string, limit: number): Promise<PendingPassage[]> {
    // No index serves `<>`.
    return this.session.read(
      sql`set local enable_sort = off`,
      sql`(select id::text, text from muster_passages
          where namespace = ${this.namespace} and model < ${model} order by model limit ${limit})
        union all (select id::text, text from muster_passages
          where namespace = ${this.namespace} and model > ${model} order by model limit ${limit})
        limit ${limit}`,
    );
  }

  async save(model: string, embedded: { id: string; vector: number[] | undefined }[]): Promise<void> {
    const ids = embedded.map(({ id }) => id);
    await this.session.write(
      sql`update muster_passages set model = ${model}
        where id = any (array(select json_array_elements_text(${ids})::bigint))`,
      sql`delete from muster_embeddings
        where passage = any (array(select json_array_elements_text(${ids})::bigint))`,
      sql`insert into muster_embeddings (passage, embedding)
        select id, given.vector::text::vector from json_to_recordset(${embedded}) as given (id bigint, vector json)
        where given.vector is not null and exists (select from muster_passages where id = given.id)`,
    );
  }

  async nearest(model: string, vector: number[], filter: Facets, limit: number): Promise<Passage[]> {
    const ofAnyAge = { ...filter, minScore: 0, maxScore: Number.MAX_SAFE_INTEGER - 1 };
    const runs = await findRuns(this.session, this.namespace, ofAnyAge, MAX_SEARCHED.runs);
    return this.session.read(
      sql`select run, seq, node, type, text, 1 - (embedding <=> ${vector}::text::vector) as similarity
        from (
          select muster_passages.* from json_array_elements_text(${runs.map(({ member }) => member)})
            with ordinality as newest (run, age)
          join muster_passages using (run) where namespace = ${this.namespace} and model = ${model}
          order by age limit ${MAX_SEARCHED.passages}) searched
        join muster_embeddings on passage = id
        where vector_dims(embedding) = ${vector.length} and vector_norm(embedding) > 0
        order by similarity desc, id desc limit ${limit}`,
    );
  }
}
