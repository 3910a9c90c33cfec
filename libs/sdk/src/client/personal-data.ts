import type * as api from '#contracts';
import { Routes } from './routes.js';
import { route } from './paths.js';

export class PersonalDataRoutes extends Routes {
  /** The run with nothing masked. Each call is recorded in its trace. */
  async reveal(run: string, request: api.RevealRequest): Promise<api.Revealed> {
    return this.post(route`/v1/runs/${run}/reveal`, request);
  }

  /** Cancels the subject's open runs, and destroys the keys of all. It can't be undone. */
  async erase(request: api.EraseRequest): Promise<api.Erased> {
    return this.post('/v1/erasures', request);
  }

  /** As `erase`, for one private run and the runs that it started. */
  async eraseRun(run: string, request: { reason?: string | undefined } = {}): Promise<api.Erased> {
    return this.post(route`/v1/runs/${run}/erase`, request);
  }

  async keys(): Promise<api.KeysView> {
    return this.get('/v1/keys');
  }

  /** Wraps up to 20,000 data keys anew with the first master key. Repeat it until the others wrap none. */
  async rotateKeys(): Promise<api.KeysView> {
    return this.post('/v1/keys/rotate');
  }
}
