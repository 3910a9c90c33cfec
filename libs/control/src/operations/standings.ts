import {
  formatTime,
  isClosedState,
  needsPerson,
  type ProgressView,
  type ReviewView,
  type RunView,
} from '#contracts';
import { runView } from '#engine';
import type { Space } from '../commit/space.js';
import type { Reviews } from './reviews.js';
import { checkRunId, type Runs } from './runs.js';
import type { Traces } from './traces.js';

/** How a run stands, and what it asks of a person. */
export interface Standing {
  run: RunView;
  /** When it came into its state. */
  since: string;
  /** Those of its child runs too. */
  reviews: ReviewView[];
}

export type News =
  | { standing: Standing; progress?: undefined }
  | { progress: ProgressView; standing?: undefined };

/** A run as other protocols show their tasks: one status, and no trace. */
export class Standings {
  constructor(
    private readonly space: Space,
    private readonly parts: { runs: Runs; reviews: Reviews; traces: Traces },
  ) {}

  async get(id: string): Promise<Standing> {
    const { runs, reviews } = this.parts;
    const own = await runs.read(id, (run) => ({ run: runView(run), since: formatTime(run.stateAt) }));
    return { ...own, reviews: needsPerson(own.run.state) ? (await reviews.list({ run: id })).items : [] };
  }

  /**
   * The standing now and whenever it may have changed, until the run closes or the signal aborts. Each comes after
   * the progress that went before it.
   */
  async *follow(id: string, signal: AbortSignal, { hasProgress = false } = {}): AsyncGenerator<News> {
    const { commons, name } = this.space;
    const watch = commons.changes.watch(name, checkRunId(id), {
      changes: hasProgress ? ['events', 'state', 'progress'] : ['events', 'state'],
      signal,
    });
    let [seenMark, seenProgress] = [0, 0];
    try {
      while (!signal.aborted) {
        // A view costs as much as the run is large, so most events get only this glance.
        const mark = await this.parts.runs.read(id, (run) =>
          needsPerson(run.state) ? run.seq : run.stateSeq,
        );
        const standing = mark === seenMark ? undefined : await this.get(id);
        seenMark = mark;
        for (const progress of hasProgress ? await this.progressAfter(id, seenProgress, signal) : []) {
          seenProgress = progress.seq;
          yield { progress };
        }
        if (standing) yield { standing };
        if (standing && isClosedState(standing.run.state)) return;
        await watch.next();
      }
    } finally {
      watch.close();
    }
  }

  private async progressAfter(id: string, seq: number, signal: AbortSignal): Promise<ProgressView[]> {
    for await (const batch of this.parts.traces.followProgress(id, seq, signal)) return batch;
    return [];
  }
}
