import type { Page, PageQuery, PromotionRequest, RouteAudit, RouteView, TrialView } from '#contracts';
import { Routes } from './routes.js';
import { route } from './paths.js';

export class RoutingRoutes extends Routes {
  async list(query?: PageQuery): Promise<Page<RouteView>> {
    return this.get('/v1/routes', query);
  }

  /** Every trial of the family, oldest first, corrected together. */
  async audit(): Promise<RouteAudit> {
    return this.get('/v1/audit/routes');
  }

  /** Gives the candidate its baseline's weight. Refused with `no-evidence` unless the audit supports it. */
  async promote(name: string, request?: PromotionRequest): Promise<TrialView> {
    return this.post(route`/v1/routes/${name}/promote`, request);
  }

  /** Drops every trial that has ended, with its evidence, and begins the running ones again. */
  async beginFamily(reason: string): Promise<RouteAudit> {
    return this.post('/v1/audit/routes/begin-family', { reason });
  }
}
