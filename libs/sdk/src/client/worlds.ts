import type { AgentView, DriftView, Page, PageQuery, SourceView } from '#contracts';
import { Routes } from './routes.js';
import { route } from './paths.js';

export class WorldRoutes extends Routes {
  async sources(query?: PageQuery): Promise<Page<SourceView>> {
    return this.get('/v1/sources', query);
  }

  /** From now on, an agent that names another version of the source has drifted. */
  async publish(name: string, version: string): Promise<SourceView> {
    return this.post('/v1/sources', { name, version });
  }

  async drift(query?: PageQuery): Promise<Page<DriftView>> {
    return this.get('/v1/drift', query);
  }

  /** Retires a build: its instances finish what they have, and are cleared to start nothing more. */
  async drain(agent: string, build: string, options: { undo?: boolean } = {}): Promise<AgentView> {
    return this.post(route`/v1/agents/${agent}/drain`, { build, ...options });
  }
}
