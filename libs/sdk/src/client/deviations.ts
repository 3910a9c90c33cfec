import type { DeviationFilter, DeviationGroup, DeviationView, Page, PageQuery } from '#contracts';
import { Routes } from './routes.js';
import { route } from './paths.js';

export class DeviationRoutes extends Routes {
  /** Newest first. */
  async list(query?: DeviationFilter & PageQuery): Promise<Page<DeviationView>> {
    return this.get('/v1/deviations', query);
  }

  /** Those of one kind, agent and cause as one item. The most repeated first. */
  async groups(query?: DeviationFilter & PageQuery): Promise<Page<DeviationGroup>> {
    return this.get('/v1/deviations', { ...query, group: 'true' });
  }

  /** All that match, as of one moment. */
  async export(filter?: DeviationFilter): Promise<DeviationView[]> {
    return this.get('/v1/deviations/export', filter);
  }

  async show(id: string): Promise<DeviationView> {
    return this.get(route`/v1/deviations/${id}`);
  }

  /** If it has no owner yet, the caller becomes that. */
  async resolve(id: string, correction: string): Promise<DeviationView> {
    return this.post(route`/v1/deviations/${id}/resolve`, { correction });
  }

  async assign(id: string, owner: string): Promise<DeviationView> {
    return this.post(route`/v1/deviations/${id}/assign`, { owner });
  }
}
