import {
  formatLabels,
  type Page,
  type PageQuery,
  type Passage,
  type RunQuery,
  type RunSummary,
} from '#contracts';
import { Routes } from './routes.js';

export interface PassageQuery extends Pick<RunQuery, 'workflow' | 'agent' | 'labels'> {
  text: string;
  /** @default 'text' */
  by?: 'text' | 'vector' | undefined;
  /** @default 10, at most 100 */
  limit?: number | undefined;
}

const flattened = ({ labels = {}, ...query }: RunQuery): object => ({
  ...query,
  labels: formatLabels(labels) || undefined,
});

export class SearchRoutes extends Routes {
  /** Open, closed and archived runs, newest first. A page can be empty and still have a `next`. */
  async runs(query: RunQuery & PageQuery = {}): Promise<Page<RunSummary>> {
    return this.get('/v1/runs/search', flattened(query));
  }

  /** Pieces of closed runs' masked traces that have all the words, or by vector, that are nearest in meaning. */
  async passages(query: PassageQuery): Promise<Page<Passage>> {
    return this.get('/v1/passages', flattened(query));
  }
}
