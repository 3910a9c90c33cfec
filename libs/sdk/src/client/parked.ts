import type { Page, PageQuery, ParkedView } from '#contracts';
import { Routes } from './routes.js';
import { route } from './paths.js';

/** Messages that could not be applied or delivered, of all namespaces. */
export class ParkedRoutes extends Routes {
  async list(query?: PageQuery): Promise<Page<ParkedView>> {
    return this.get('/v1/parked', query);
  }

  /** With its body, unless that is sensitive. */
  async show(id: string): Promise<ParkedView> {
    return this.get(route`/v1/parked/${id}`);
  }

  /** With its body in any case. Each call is recorded. */
  async reveal(id: string, reason: string): Promise<ParkedView> {
    return this.post(route`/v1/parked/${id}/reveal`, { reason });
  }

  async resend(id: string): Promise<void> {
    await this.post(route`/v1/parked/${id}/resend`);
  }

  async drop(id: string): Promise<void> {
    await this.delete(route`/v1/parked/${id}`);
  }
}
