import type { AgentToolUse, Leak, LeakQuery, LeakReport, Page, PageQuery } from '#contracts';
import { Routes } from './routes.js';
import { runRoute } from './paths.js';

export class LeakRoutes extends Routes {
  /** The wasted work in one run, open or closed. */
  async list(run: string, query?: Pick<LeakQuery, 'baseline'>): Promise<Page<Leak>> {
    return this.get(`${runRoute(run)}/leaks`, query);
  }

  /** The wasted work in the latest closed runs. */
  async audit(query?: LeakQuery): Promise<LeakReport> {
    return this.get('/v1/audit/leaks', query);
  }

  /** Each agent's retrospectives, summed. */
  async tools(query?: PageQuery & { agent?: string }): Promise<Page<AgentToolUse>> {
    return this.get('/v1/audit/tools', query);
  }
}
