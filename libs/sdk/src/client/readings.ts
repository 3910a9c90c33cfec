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
import { Routes } from './routes.js';
import { route, runRoute } from './paths.js';

export interface HandoffSample extends WorkflowSample {
  /** By default, the whole namespace. */
  workflow?: string | undefined;
}

/** What is read from traces. Every diagram is Mermaid text. */
export class ReadingRoutes extends Routes {
  /** A step's result and all that it follows from. The path can lead into a child run. By default, the run's own result. */
  async explain(run: string, step?: string): Promise<Explanation> {
    return this.get(`${runRoute(run)}/explain`, { step: step || undefined });
  }

  /** Each step's waits, and the run's critical path. */
  async timing(run: string): Promise<RunTiming> {
    return this.get(`${runRoute(run)}/timing`);
  }

  /** Every step with its state and what it waits for, and no payloads. */
  async outline(run: string): Promise<RunOutline> {
    return this.get(`${runRoute(run)}/outline`);
  }

  /** One step's events, attempts and parts. */
  async step(run: string, path: string): Promise<StepDetail> {
    return this.get(`${runRoute(run)}/step`, { path });
  }

  /** Who asked whom for what, and what came of it. */
  async sequence(run: string): Promise<RunSequence> {
    return this.get(`${runRoute(run)}/sequence`);
  }

  /** The steps that the workflow's latest runs waited for longest. */
  async bottlenecks(workflow: string, sample?: WorkflowSample): Promise<Bottlenecks> {
    return this.get(route`/v1/workflows/${workflow}/bottlenecks`, sample);
  }

  async handoffs(sample?: HandoffSample): Promise<HandoffMap> {
    return this.get('/v1/handoffs', sample);
  }

  /** xAPI 1.0.3, with those of its child runs unless `children` is false. */
  async statements(run: string, options: { children?: boolean } = {}): Promise<XapiStatement[]> {
    return this.get(`${runRoute(run)}/export`, { format: 'xapi', ...options });
  }

  async diagram(
    run: string,
    diagram: Diagram = 'sequence',
    options: { children?: boolean } = {},
  ): Promise<string> {
    return this.getText(`${runRoute(run)}/export`, { format: 'mermaid', diagram, ...options });
  }

  async workflowDiagram(workflow: string, sample?: WorkflowSample): Promise<string> {
    return this.getText(route`/v1/workflows/${workflow}/graph`, sample);
  }

  async handoffDiagram(sample?: HandoffSample): Promise<string> {
    return this.getText('/v1/handoffs', { format: 'mermaid', ...sample });
  }
}
