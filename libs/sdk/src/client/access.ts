import type * as api from '#contracts';
import type { Page, PageQuery } from '#contracts';
import { route, withQuery } from './paths.js';
import type { Transport } from './transport.js';

/** API tokens. All of it needs the role `admin`. */
export class TokenRoutes {
  constructor(private readonly transport: Transport) {}

  /** The answer's `token` is the secret, which can't be had again. */
  async create(request: api.TokenRequest): Promise<api.NewToken> {
    return this.transport.json({ method: 'POST', path: '/v1/tokens', body: JSON.stringify(request) });
  }

  /** Those whose namespaces the caller all reaches, oldest first. */
  async list(query: PageQuery = {}): Promise<Page<api.TokenView>> {
    return this.transport.json({ method: 'GET', path: withQuery('/v1/tokens', query) });
  }

  /** Once this resolves, no coordinator takes a new request with the token. */
  async revoke(idOrName: string): Promise<api.TokenView> {
    return this.transport.json({ method: 'DELETE', path: route`/v1/tokens/${idOrName}` });
  }
}
