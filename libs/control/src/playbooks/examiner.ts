import {
  type EventView,
  type Page,
  type PageQuery,
  Refusal,
  type RunView,
  type ValidationCase,
  type ValidationStage,
} from '#contracts';
import { type Baselines, childrenNeedingPerson, openReviews, runView } from '#engine';
import {
  absenteesIn,
  type CaseResult,
  costsOf,
  type Fault,
  faultsOf,
  findLeaks,
  isEscalation,
  shortfalls,
} from '#insight';
import { MAX_PAGE_SIZE } from '../operations/paging.js';
import type { Runs } from '../operations/runs.js';
import type { Traces } from '../operations/traces.js';

const SHORTFALLS_NAMED = 5;

type Reading = Pick<CaseResult, 'faults' | 'costs'> & { absentees: string[]; children: string[] };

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

  /** For a closed run, with all below it. One trace is in memory at a time. */
  async examine(
    id: string,
    { name = '', expect }: ValidationCase,
    baselines: Baselines = {},
  ): Promise<CaseResult> {
    const { view, lacking } = await this.runs.read(id, (run) => ({
      view: runView(run),
      lacking: run.closed?.data.output ? [...shortfalls(expect, run.closed.data.output.value)] : [],
    }));
    const readings = await this.readFrom(view, baselines);
    const inStage = (stage: ValidationStage): Fault[] => readings.flatMap(({ faults }) => faults[stage]);
    const absentees = new Set(
      view.error?.code === 'ttl-expired' ? readings.flatMap((one) => one.absentees) : [],
    );
    const absence = `No instance took the task of ${[...absentees].join(', ')}.`;
    const places = lacking.slice(0, SHORTFALLS_NAMED).map((path) => path || 'its top');
    const wrong =
      lacking.length > 0
        ? { run: id, message: `The output is not as expected at ${places.join(', ')}.` }
        : [];
    const success = inStage('success').concat(wrong);
    return {
      name,
      faults: {
        termination: inStage('termination').concat(absentees.size > 0 ? { run: id, message: absence } : []),
        protocol: inStage('protocol'),
        success,
        cost: inStage('cost'),
      },
      run: id,
      costs: readings.flatMap(({ costs }) => costs),
      isRight: view.state === 'completed' && success.length === 0,
      usage: view.usage,
      durationMs: Date.parse(view.closedAt ?? view.createdAt) - Date.parse(view.createdAt),
    };
  }

  private async readFrom(view: RunView, baselines: Baselines): Promise<Reading[]> {
    const reading = await this.read(view, baselines);
    const readings = [reading];
    for (const id of reading.children) {
      const child = await this.runs.get(id).catch(unlessNeverStarted);
      if (child) readings.push(...(await this.readFrom(child, baselines)));
    }
    return readings;
  }

  private async read(view: RunView, baselines: Baselines): Promise<Reading> {
    const { id: run, workflow = '', sensitive } = view;
    const events = await allOf((query) => this.traces.events(run, query));
    // A masked value equals no other, which would hide every repeat. A leak quotes none of what it compared.
    const clear = sensitive ? await allOf((query) => this.traces.unveiledEvents(run, query)) : events;
    const cost = findLeaks(clear, Object.hasOwn(baselines, workflow) ? baselines[workflow] : undefined).map(
      ({ kind, node, message, events: cited }) => ({
        run,
        message: `${kind} at ${node}: ${message}`,
        events: cited,
      }),
    );
    return {
      faults: { ...faultsOf(view, events), cost },
      costs: costsOf(events).map((one) => ({ ...one, workflow })),
      absentees: absenteesIn(events),
      children: events.flatMap(({ type, data }) => (type === 'child-started' ? (data.run as string) : [])),
    };
  }
}

/** A child that was given up at once may not exist yet. */
function unlessNeverStarted(error: unknown): undefined {
  if (error instanceof Refusal && error.code === 'not-found') return undefined;
  throw error;
}

async function allOf(read: (query: PageQuery) => Promise<Page<EventView>>): Promise<EventView[]> {
  const events: EventView[] = [];
  for (let after: string | null = '0'; after !== null;) {
    const page = await read({ after, limit: MAX_PAGE_SIZE });
    events.push(...page.items);
    after = page.next;
  }
  return events;
}
