import {
  type AgentView,
  type Comparison,
  type FreezeRequest,
  type FreezeScope,
  type FreezeView,
  parseDuration,
  Payload,
  Refusal,
  type RunControls,
  type RunView,
  type TakeoverRequest,
  type WithFreezes,
} from '#contracts';
import {
  childRunsOf,
  comparisonView,
  controlsView,
  freezesHolding,
  freezesOverAgent,
  freezeView,
  noSuchRun,
  runView,
  type TakeoverAction,
} from '#engine';
import type { Space } from '../commit/space.js';
import { changePolicy } from '../operations/change-policy.js';
import { Fleet } from '../operations/fleet.js';
import type { Runs } from '../operations/runs.js';

type Request = Partial<FreezeRequest>;
type Namespace = WithFreezes<{ namespace: string }>;

/** Freezes and resumes a run, an agent or the namespace, and takes a frozen run over. All of it but a change is safe to repeat. */
export class Freezes {
  constructor(
    private readonly space: Space,
    private readonly runs: Runs,
  ) {}

  /** Those that stand, oldest first. */
  async list(): Promise<FreezeView[]> {
    const { freezes } = await this.space.policy();
    return [...freezes.values()].map(freezeView).sort((one, other) => one.id - other.id);
  }

  async freezeRun(id: string, request: Request, actor?: string): Promise<WithFreezes<RunView>> {
    const refuseIfClosed = ({ state, closedAt }: RunView): void => {
      if (closedAt)
        throw new Refusal('run-closed', `The run ${id} is ${state}, so there is nothing to freeze.`);
    };
    refuseIfClosed(await this.runs.get(id));
    await this.impose('run', id, request, actor);
    const run = await this.tell(id);
    refuseIfClosed(run);
    return run;
  }

  /** An open takeover is closed with the same reason, and must have been compared. */
  async resumeRun(id: string, reason = '', actor?: string): Promise<WithFreezes<RunView>> {
    await this.closeTakeover(id, reason, actor);
    await this.lift('run', id, reason, actor);
    return this.tell(id);
  }

  async freezeAgent(name: string, request: Request, actor?: string): Promise<WithFreezes<AgentView>> {
    await this.impose('agent', name, request, actor);
    return this.agent(name);
  }

  async resumeAgent(name: string, reason = '', actor?: string): Promise<WithFreezes<AgentView>> {
    await this.lift('agent', name, reason, actor);
    return this.agent(name);
  }

  async freezeNamespace(request: Request, actor?: string): Promise<Namespace> {
    await this.impose('namespace', '', request, actor);
    return { namespace: this.space.name, freezes: await this.list() };
  }

  async resumeNamespace(reason = '', actor?: string): Promise<Namespace> {
    await this.lift('namespace', '', reason, actor);
    return { namespace: this.space.name, freezes: await this.list() };
  }

  /** With `step`, also what can be done to that step. */
  async controls(id: string, step?: string): Promise<RunControls> {
    const policy = await this.space.policy();
    const controls = await this.runs.read(id, (run) => controlsView(run, policy, step));
    if (controls instanceof Refusal) throw controls;
    return controls;
  }

  async takeOver(id: string, request: TakeoverRequest, actor?: string): Promise<RunView> {
    return this.runs.execute(
      id,
      { type: 'take-over', step: request.step, ...this.actionIn(request) },
      actor,
      runView,
    );
  }

  /** Shows the open takeover's changes, and records that they have been shown. */
  compare(id: string, actor?: string): Promise<Comparison> {
    return this.runs.execute(id, { type: 'compare-takeover' }, actor, comparisonView);
  }

  closeTakeover(id: string, reason = '', actor?: string): Promise<RunView> {
    return this.runs.execute(id, { type: 'close-takeover', reason }, actor, runView);
  }

  private impose(
    scope: FreezeScope,
    target: string,
    request: Request,
    actor: string | undefined,
  ): Promise<void> {
    const { reason = '', ttl, interrupt: interrupts } = request;
    const command = { type: 'freeze', scope, target, reason, ttlMs: parseDuration(ttl), interrupts } as const;
    return changePolicy(this.space, command, actor);
  }

  private lift(scope: FreezeScope, target: string, reason: string, actor: string | undefined): Promise<void> {
    return changePolicy(this.space, { type: 'resume', scope, target, reason }, actor);
  }

  private async agent(name: string): Promise<WithFreezes<AgentView>> {
    const [agent, policy] = await Promise.all([new Fleet(this.space).agent(name), this.space.policy()]);
    return { ...agent, freezes: freezesOverAgent(policy, name).map(freezeView) };
  }

  /** The patrol would tell the run and its descendants too, a moment later. */
  private async tell(id: string): Promise<WithFreezes<RunView>> {
    const view = await this.tick(id);
    if (!view) throw noSuchRun(id);
    return view;
  }

  private async tick(id: string): Promise<WithFreezes<RunView> | undefined> {
    const told = await this.space.loop.execute(
      id,
      { type: 'tick' },
      ({ log: { run }, policy }) =>
        run && {
          view: { ...runView(run), freezes: freezesHolding(policy, run).map(freezeView) },
          children: childRunsOf(run),
        },
    );
    await Promise.all((told?.children ?? []).map((child) => this.tick(child)));
    return told?.view;
  }

  private actionIn({ action, output = null, input = null, agent = '' }: TakeoverRequest): TakeoverAction {
    const { limits } = this.space.commons.surroundings;
    if (action === 'supply') return { action, output: Payload.checked(output, 'output', limits) };
    if (action === 'edit') return { action, input: Payload.checked(input, 'input', limits) };
    return action === 'reassign' ? { action, agent } : { action };
  }
}
