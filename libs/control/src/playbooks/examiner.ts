import type { EventView, RunView, ValidationCase } from '#contracts';
import { childrenNeedingPerson, openReviews, runView } from '#engine';
import { type CaseResult, faultsOf, isEscalation, shortfalls } from '#insight';
import { MAX_PAGE_SIZE } from '../operations/paging.js';
import type { Runs } from '../operations/runs.js';
import type { Traces } from '../operations/traces.js';

const SHORTFALLS_NAMED = 5;

/** Reads what became of a validation's runs. Nothing that it answers quotes a payload. */
export class Examiner {
  constructor(
    private readonly runs: Runs,
    private readonly traces: Traces,
  ) {}

  /** Whether the run, or one below it, has given up and asked a person. */
  async isEscalated(id: string): Promise<boolean> {
    const { reasons, children } = await this.runs.read(id, (run) => ({
      reasons: openReviews(run).map(({ reason }) => reason),
      children: childrenNeedingPerson(run),
    }));
    if (reasons.some(isEscalation)) return true;
    return (await Promise.all(children.map((child) => this.isEscalated(child)))).includes(true);
  }

  /** For a closed run. One trace is in memory at a time. */
  async examine(id: string, { name = '', expect }: ValidationCase): Promise<CaseResult> {
    const { view, lacking } = await this.runs.read(id, (run) => ({
      view: runView(run),
      lacking: run.closed?.data.output ? [...shortfalls(expect, run.closed.data.output.value)] : [],
    }));
    const faults: CaseResult['faults'] = { termination: [], protocol: [], success: [], cost: [] };
    await this.gather(view, faults);
    if (lacking.length > 0) {
      const places = lacking.slice(0, SHORTFALLS_NAMED).map((path) => path || 'its top');
      faults.success.push({ run: id, message: `The output is not as expected at ${places.join(', ')}.` });
    }
    return {
      name,
      run: id,
      faults,
      isRight: view.state === 'completed' && faults.success.length === 0,
      usage: view.usage,
      durationMs: Date.parse(view.closedAt ?? view.createdAt) - Date.parse(view.createdAt),
    };
  }

  private async gather(view: RunView, faults: CaseResult['faults']): Promise<void> {
    const events = await this.eventsOf(view.id);
    const own = faultsOf(view, events);
    for (const stage of ['termination', 'protocol', 'success'] as const) faults[stage].push(...own[stage]);
    // A child that has reported exists. One that was given up before that may never have started.
    const reported = new Set(events.flatMap(({ type, node }) => (type === 'child-reported' ? node : [])));
    const children = events
      .splice(0)
      .filter(({ type, node }) => type === 'child-started' && reported.has(node));
    for (const { data } of children) await this.gather(await this.runs.get(data.run as string), faults);
  }

  private async eventsOf(id: string): Promise<EventView[]> {
    const events: EventView[] = [];
    for (let after: string | null = '0'; after !== null;) {
      const page = await this.traces.events(id, { after, limit: MAX_PAGE_SIZE });
      events.push(...page.items);
      after = page.next;
    }
    return events;
  }
}
