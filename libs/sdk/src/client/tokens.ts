import type * as api from '#contracts';
import type { Page, PageQuery } from '#contracts';
import { route } from './paths.js';
import { Routes } from './routes.js';

/** API tokens. All of it needs the role `admin`. */
export class TokenRoutes extends Routes {
  /** The answer's `token` is the secret, which can't be had again. */
  async create(request: api.TokenRequest): Promise<api.NewToken> {
    return this.post('/v1/tokens', request);
  }

  /** Those whose namespaces the caller all reaches, oldest first. */
  async list(query: PageQuery = {}): Promise<Page<api.TokenView>> {
    return this.get('/v1/tokens', query);
  }

  /** Once this resolves, no coordinator takes a new request with the token. */
  async revoke(idOrName: string): Promise<api.TokenView> {
    return this.delete(route`/v1/tokens/${idOrName}`);
  }
}
