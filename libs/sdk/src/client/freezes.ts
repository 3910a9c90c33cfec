import type * as api from '#contracts';
import type { FreezeRequest, Page, PageQuery, WithFreezes } from '#contracts';
import { Routes } from './routes.js';
import { route, runRoute } from './paths.js';

/** Each is safe to repeat. Its answer lists, as `freezes`, all that then hold the run, the agent or any of the namespace. */
export class FreezeRoutes extends Routes {
  /** Those that stand, oldest first. */
  async list(query?: PageQuery): Promise<Page<api.FreezeView>> {
    return this.get('/v1/freezes', query);
  }

  /** With its child runs. Once this resolves, none of their attempts is cleared to start. */
  async freezeRun(id: string, request: FreezeRequest): Promise<WithFreezes<api.RunView>> {
    return this.post(`${runRoute(id)}/freeze`, request);
  }

  /** Closes an open takeover too, and is refused with `comparison-required` until that has been compared. */
  async resumeRun(id: string, reason: string): Promise<WithFreezes<api.RunView>> {
    return this.post(`${runRoute(id)}/resume`, { reason });
  }

  async freezeAgent(name: string, request: FreezeRequest): Promise<WithFreezes<api.AgentView>> {
    return this.post(route`/v1/agents/${name}/freeze`, request);
  }

  async resumeAgent(name: string, reason: string): Promise<WithFreezes<api.AgentView>> {
    return this.post(route`/v1/agents/${name}/resume`, { reason });
  }

  async freezeNamespace(request: FreezeRequest): Promise<WithFreezes<{ namespace: string }>> {
    return this.post('/v1/namespace/freeze', request);
  }

  async resumeNamespace(reason: string): Promise<WithFreezes<{ namespace: string }>> {
    return this.post('/v1/namespace/resume', { reason });
  }
}

export class TakeoverRoutes extends Routes {
  /** What holds the run and what people have changed in it. With `step`, what can be done to that step. */
  async controls(id: string, step?: string): Promise<api.RunControls> {
    return this.get(`${runRoute(id)}/controls`, { step });
  }

  /** Changes one step of a frozen run. It takes effect when the run resumes. */
  async change(id: string, request: api.TakeoverRequest): Promise<api.RunView> {
    return this.post(`${runRoute(id)}/takeover`, request);
  }

  /** Gives each change field by field, and records that it has been compared. */
  async compare(id: string): Promise<api.Comparison> {
    return this.post(`${runRoute(id)}/takeover/compare`);
  }

  /** Leaves the run's freeze standing. */
  async close(id: string, reason: string): Promise<api.RunView> {
    return this.post(`${runRoute(id)}/takeover/close`, { reason });
  }
}

export class EvidenceRoutes extends Routes {
  /** Newest first, freezes that have ended included. */
  async list(query?: PageQuery): Promise<Page<api.EvidenceSummary>> {
    return this.get('/v1/evidence', query);
  }

  /** By its freeze's id. `verifyEvidence` checks its JSON text. */
  async show(id: number | string): Promise<api.SealedEvidence> {
    return this.get(route`/v1/evidence/${String(id)}`);
  }

  async key(): Promise<api.EvidenceKey> {
    return this.get('/v1/evidence/key');
  }
}
