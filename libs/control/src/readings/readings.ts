import type {
  Bottlenecks,
  Diagram,
  Explanation,
  HandoffMap,
  RunOutline,
  RunSequence,
  RunTiming,
  StepDetail,
  WorkflowSample,
  XapiStatement,
} from '#contracts';
import type { WorkflowDefinition } from '#definitions';
import { waitsOf } from '#engine';
import {
  BottleneckTally,
  criticalPathOf,
  detailOf,
  explain,
  familyOf,
  handoffDiagram,
  HandoffTally,
  outlineOf,
  sequenceDiagram,
  sequenceOf,
  statementsOf,
  timingOf,
  type Trace,
  Vocabulary,
  WorkflowGraph,
} from '#insight';
import type { Space } from '../commit/space.js';
import { locateWaits } from '../operations/waits.js';
import { unlessUnreadable } from '../logs/unreadable.js';
import { workflowIn } from '../operations/workflows.js';
import { RunSearch } from '../search/run-search.js';
import { TraceLoader } from './trace-loader.js';

/** For one run with those that it leads to, and for the runs of one sample. */
const READING_LIMIT = { runs: 2000, bytes: 128 * 1024 * 1024 };
const SAMPLE_SIZE = { default: 100, most: 1000 };
/** A large run's statements take a second to make, and commits must go on meanwhile. */
const STATEMENTS_PER_TURN = 500;

/** What can be read from traces. Every method throws a refusal for what can't be done. */
export class Readings {
  constructor(
    private readonly space: Space,
    private readonly xapiBase: string,
  ) {}

  async explain(id: string, step = ''): Promise<Explanation> {
    const loader = this.loader();
    return explain(await loader.load(id), step, loader.find);
  }

  async timing(id: string): Promise<RunTiming> {
    const loader = this.loader();
    return timingOf(await loader.load(id), this.space.commons.surroundings.clock.now(), loader.find);
  }

  async outline(id: string): Promise<RunOutline> {
    const trace = await this.loader().load(id);
    const waits = await locateWaits(this.space, id, waitsOf(trace.run));
    return outlineOf(trace, new Map(waits.map(({ node, ...wait }) => [node, wait])));
  }

  async step(id: string, path: string): Promise<StepDetail> {
    return detailOf(await this.loader().load(id), path, this.space.name);
  }

  async sequence(id: string): Promise<RunSequence> {
    return { run: id, items: sequenceOf(await this.loader().load(id)) };
  }

  async statements(id: string, withChildren = true): Promise<XapiStatement[]> {
    const vocabulary = new Vocabulary(this.xapiBase, this.space.name);
    const { clock } = this.space.commons.surroundings;
    const statements: XapiStatement[] = [];
    for await (const trace of this.family(id, withChildren)) {
      for (const statement of statementsOf(trace, vocabulary)) {
        const isTurnOver = statements.push(statement) % STATEMENTS_PER_TURN === 0;
        if (isTurnOver) await new Promise<void>((resolve) => clock.defer(resolve));
      }
    }
    return statements;
  }

  async diagram(id: string, diagram: Diagram = 'sequence', withChildren = true): Promise<string> {
    if (diagram === 'handoffs') return handoffDiagram(await handoffsIn(this.family(id, withChildren)));
    const trace = await this.loader().load(id);
    if (diagram === 'sequence') return sequenceDiagram(trace);
    const graph = new WorkflowGraph(trace.run.plan.workflow(trace.run.name));
    graph.add(trace);
    return graph.diagram;
  }

  async workflowGraph(workflow: string, sample: WorkflowSample = {}): Promise<string> {
    const graph = new WorkflowGraph(await this.definitionOf(workflow));
    for await (const trace of this.latest({ ...sample, workflow })) graph.add(trace);
    return graph.diagram;
  }

  async bottlenecks(workflow: string, sample: WorkflowSample = {}): Promise<Bottlenecks> {
    await this.definitionOf(workflow);
    const tally = new BottleneckTally(workflow);
    const loader = this.loader();
    // Past the limit, a child run's time counts for the step that started it.
    const findChild = async (id: string) => (loader.isSpent ? undefined : this.findIfIntact(loader, id));
    for await (const trace of this.latest({ ...sample, workflow }, loader))
      tally.add(await criticalPathOf(trace, trace.run.closed?.at ?? 0, findChild));
    return tally.result;
  }

  async handoffs(query: WorkflowSample & { workflow?: string | undefined } = {}): Promise<HandoffMap> {
    if (query.workflow !== undefined) await this.definitionOf(query.workflow);
    return handoffsIn(this.latest(query));
  }

  private loader(): TraceLoader {
    return new TraceLoader(this.space, READING_LIMIT);
  }

  private async *family(id: string, withChildren: boolean): AsyncGenerator<Trace> {
    const loader = this.loader();
    const trace = await loader.load(id);
    yield* withChildren ? familyOf(trace, loader.find) : [trace];
  }

  /** The latest closed runs, one at a time. Very large ones make the sample smaller. */
  private async *latest(
    { workflow, limit = SAMPLE_SIZE.default }: WorkflowSample & { workflow?: string | undefined },
    loader = this.loader(),
  ): AsyncGenerator<Trace> {
    let left = Math.min(limit, SAMPLE_SIZE.most);
    for await (const { id } of new RunSearch(this.space).closed({ workflow })) {
      const trace = await this.findIfIntact(loader, id);
      if (trace) yield trace;
      if (--left === 0 || loader.isSpent) return;
    }
  }

  private findIfIntact(loader: TraceLoader, id: string): Promise<Trace | undefined> {
    return unlessUnreadable(loader.find(id), this.space.commons.surroundings.logger);
  }

  private async definitionOf(name: string): Promise<WorkflowDefinition> {
    return workflowIn((await this.space.policy()).catalog, name);
  }
}

async function handoffsIn(traces: AsyncIterable<Trace>): Promise<HandoffMap> {
  const tally = new HandoffTally();
  for await (const trace of traces) tally.add(trace);
  return tally.result;
}
