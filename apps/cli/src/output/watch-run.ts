import { type Cancel, systemClock } from '#clock';
import type { EventView, MusterClient, RunView } from '#sdk';
import { announceReview } from './review-choices.js';
import { type Span, stderr } from './terminal.js';
import { headingOf, Timeline } from './timeline.js';

const HOLD_MS = 80;

/** Events and progress come on two connections. Held for a moment, their lines can be put in order of time. */
class OrderedLines {
  private readonly held: { atMs: number; line: Span[] }[] = [];
  private cancelTimer: Cancel | undefined;

  add(at: string, line: Span[]): void {
    this.held.push({ atMs: Date.parse(at), line });
    this.cancelTimer ??= systemClock.after(HOLD_MS, () => this.flush());
  }

  flush(): void {
    this.cancelTimer?.();
    this.cancelTimer = undefined;
    for (const { line } of this.held.splice(0).sort((a, b) => a.atMs - b.atMs)) stderr.line(...line);
  }
}

/** Shows a run's steps and its agents' progress on stderr until it closes, and gives the closed run. */
export async function watchRun(client: MusterClient, run: RunView): Promise<RunView> {
  const timeline = new Timeline(run, 'brief');
  const lines = new OrderedLines();
  const announced = new Set<string>();
  const done = new AbortController();

  const announceReviews = async (): Promise<void> => {
    const { items } = await client.reviews({ run: run.id });
    lines.flush();
    for (const review of items) {
      if (announced.has(review.id)) continue;
      announced.add(review.id);
      announceReview(review);
    }
  };
  const showSteps = async (): Promise<void> => {
    for await (const event of client.followEvents(run.id)) {
      const line = timeline.event(event);
      if (line) lines.add(event.at, line);
      if (callsForPerson(event)) await announceReviews().catch(bestEffort);
    }
  };
  const showProgress = async (): Promise<void> => {
    for await (const report of client.followProgress(run.id, { signal: done.signal })) {
      lines.add(report.at, timeline.progress(report));
    }
  };

  stderr.line(...headingOf(run));
  try {
    await Promise.all([showSteps(), showProgress().catch(bestEffort)]);
  } finally {
    done.abort();
    lines.flush();
  }
  return client.run(run.id);
}

const callsForPerson = ({ type, data }: EventView): boolean =>
  type === 'review-opened' || (type === 'child-reported' && data.needsPerson === true);

/** Only the events decide how the wait ends. */
const bestEffort = (): void => undefined;
