import type {
  Page,
  RecalledRun,
  RecallRequest,
  RewindPreview,
  RewindRequest,
  RunView,
  Snapshot,
} from '#contracts';
import { Routes, type SendOptions } from './routes.js';
import { runRoute } from './paths.js';

export class RewindRoutes extends Routes {
  /** Starts a new run that keeps every result which the change doesn't reach. An open run is canceled first. */
  async start(run: string, request: Omit<RewindRequest, 'dryRun'>, options?: SendOptions): Promise<RunView> {
    return this.post(`${runRoute(run)}/rewind`, request, options);
  }

  async preview(run: string, request: Omit<RewindRequest, 'dryRun'>): Promise<RewindPreview> {
    return this.post(`${runRoute(run)}/rewind`, { ...request, dryRun: true });
  }

  /** The runs that relied on a version of a source. A page can be empty and still have a `next`. */
  async recall(request: RecallRequest): Promise<Page<RecalledRun>> {
    return this.post('/v1/recall', request);
  }

  /** Each result that the run's agents gave, with its input, world model and declaration. */
  async snapshots(run: string): Promise<Snapshot[]> {
    return this.get(`${runRoute(run)}/export`, { format: 'snapshot' });
  }
}
