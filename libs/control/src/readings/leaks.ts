import {
  type EventView,
  formatTime,
  type Leak,
  type LeakQuery,
  type LeakReport,
  Refusal,
  type RunSummary,
} from '#contracts';
import { eventView, noSuchRun, unknownAgent, UNVEILED } from '#engine';
import { baselineFrom, type Cost, costsOf, findLeaks } from '#insight';
import type { Space } from '../commit/space.js';
import { TraceReader } from '../logs/trace-reader.js';
import { unlessUnreadable } from '../logs/unreadable.js';
import { MAX_PAGE_SIZE } from '../operations/paging.js';
import { checkRunId } from '../operations/runs.js';
import { workflowIn } from '../operations/workflows.js';
import { RunSearch } from '../search/run-search.js';

const EXAMINED = { byDefault: 100, most: 500 };
const BASELINE_RUNS = 30;
const MAX_SCANNED = 2000;

/** What a workflow's healthy runs have cost, oldest first. */
type History = Cost[][];

const targetOf = ({ workflow, agent }: LeakQuery): string => workflow ?? `agent ${agent ?? ''}`;

/** Looks for wasted work in traces. It compares what is masked too, and shows none of it. */
export class Leaks {
  constructor(private readonly space: Space) {}

  /** Its cost is held against the runs of its workflow that came before it, or against those up to `baseline`. */
  async of(id: string, baseline?: string): Promise<Leak[]> {
    const run = await this.summary(id);
    const pinned = baseline === undefined ? undefined : await this.summary(baseline);
    if (pinned) checkComparable(pinned, run);
    return (await this.examine(run, await this.historyBefore(pinned ?? run, pinned !== undefined))).leaks;
  }

  /** Examines the latest closed runs. The newest findings come first. */
  async audit(query: LeakQuery): Promise<LeakReport> {
    const pinned = query.baseline === undefined ? undefined : await this.summary(query.baseline);
    if (pinned && (query.workflow ?? query.agent) !== undefined) checkComparable(pinned, query);
    await this.checkKnown(query);
    const limit = Math.min(query.limit ?? EXAMINED.byDefault, EXAMINED.most);
    const runs = await this.latest(pinned ?? query, limit);
    const { logger, observer } = this.space.commons.surroundings;
    const histories = new Map<string, History>();
    const report: LeakReport = { items: [], examined: 0, compared: 0 };
    for (const run of runs.toReversed()) {
      const history =
        histories.get(targetOf(run)) ?? (await this.historyBefore(pinned ?? run, pinned !== undefined));
      histories.set(targetOf(run), history);
      const examined = await unlessUnreadable(this.examine(run, history), logger);
      if (!examined) continue;
      const { leaks, costs, wasCompared } = examined;
      report.examined += 1;
      // A run with a leak stays out of the baseline, so that a lasting one never comes to look usual.
      if (!pinned && leaks.length === 0 && run.state === 'completed' && history.push(costs) > BASELINE_RUNS)
        history.shift();
      report.items.unshift(...leaks.map((leak) => ({ run: run.id, ...leak })));
      if (wasCompared) report.compared += 1;
    }
    if (runs.length > 0) observer.leaksAudited?.(this.space.name, report.items);
    return report;
  }

  private async examine(run: RunSummary, history: History) {
    const events = await this.eventsOf(run.id);
    const baseline = baselineFrom(history.flat());
    const costs = costsOf(events);
    // In a private run, even a tool's name could quote what is sensitive.
    const leaks = findLeaks(events, baseline).map((leak) =>
      run.sensitive ? { ...leak, tool: undefined } : leak,
    );
    return { leaks, costs, wasCompared: costs.some(({ name }) => Object.hasOwn(baseline, name)) };
  }

  private async historyBefore(run: RunSummary, isIncluded: boolean): Promise<History> {
    const history: History = [];
    let isReached = run.closedAt === undefined;
    for await (const { id, state, createdAt } of this.closed(
      run,
      formatTime(Date.parse(run.createdAt) + 1),
    )) {
      // Later runs can share its millisecond.
      isReached ||= id === run.id || createdAt < run.createdAt;
      if (!isReached || state !== 'completed' || (id === run.id && !isIncluded)) continue;
      const events = await unlessUnreadable(this.eventsOf(id), this.space.commons.surroundings.logger);
      if (events && history.unshift(costsOf(events)) === BASELINE_RUNS) break;
    }
    return history;
  }

  private async latest(query: LeakQuery, limit: number): Promise<RunSummary[]> {
    const runs: RunSummary[] = [];
    for await (const run of this.closed(query)) if (runs.push(run) === limit) break;
    return runs;
  }

  /** Newest first. */
  private async *closed({ workflow, agent }: LeakQuery, until?: string): AsyncGenerator<RunSummary> {
    let scanned = 0;
    for await (const run of new RunSearch(this.space).closed({ workflow, agent, until })) {
      // The search also finds the workflows in which the agent had a part.
      if (agent === undefined || run.agent === agent) yield run;
      if (++scanned === MAX_SCANNED) return;
    }
  }

  /** A mistyped name must not pass for one with no leaks. */
  private async checkKnown({ workflow, agent }: LeakQuery): Promise<void> {
    const { catalog } = await this.space.policy();
    if (agent !== undefined && !catalog.Agent.has(agent)) throw unknownAgent(catalog, agent);
    if (workflow !== undefined) workflowIn(catalog, workflow);
  }

  private async summary(id: string): Promise<RunSummary> {
    const [text] = await this.space.store.summaries([checkRunId(id)]);
    if (text === undefined) throw noSuchRun(id);
    return JSON.parse(text) as RunSummary;
  }

  /** Empty for a run that has been pruned since it was listed. */
  private async eventsOf(id: string): Promise<EventView[]> {
    const reader = new TraceReader(this.space.store, id, 0, this.space.commons.surroundings.keys);
    const views: EventView[] = [];
    do for (const event of (await reader.next(MAX_PAGE_SIZE)) ?? []) views.push(eventView(event, UNVEILED));
    while (reader.hasMore);
    return views;
  }
}

function checkComparable(pinned: RunSummary, other: LeakQuery): void {
  if (targetOf(pinned) === targetOf(other)) return;
  const message = `baseline: ${pinned.id} is a run of ${targetOf(pinned)}, and can't be compared with ${targetOf(other)}.`;
  throw new Refusal('invalid-request', message);
}
