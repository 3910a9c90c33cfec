import type { Budget } from '#contracts';
import { type Step, stepsWithin, type WorkflowDefinition } from '#definitions';
import type { RunEvent } from '#engine';
import { PausableTtl } from './pausable-ttl.js';
import { sketch } from './sketch.js';
import { Spending } from './spending.js';
import {
  type Ending,
  endingOf,
  endsAttempt,
  type EventOf,
  eventsOf,
  keyOf,
  parentOf,
  type TracedAttempt,
  type TracedNode,
} from './traced-node.js';

/** What a task that a person has had done again knows nothing of. */
const FORGOTTEN = new Set<RunEvent['type']>([
  'task-completed',
  'task-failed',
  'task-handed-off',
  'task-suspended',
  'request-answered',
  'task-called',
]);

/** One run, folded from its stored events by code that shares nothing with the engine's own fold. */
export class Trace {
  readonly events: RunEvent[] = [];
  readonly terms: EventOf<'run-submitted'>['data'];
  readonly nodes = new Map<string, TracedNode>();
  readonly attempts = new Map<number, TracedAttempt>();
  /** What a client could rightly have been shown, after each decision. */
  readonly sketches: string[] = [];
  /** The runs whose steps this run has given up. */
  readonly abandoned = new Set<string>();
  /** The step of `parent` that started it. */
  readonly starter: TracedNode | undefined;
  readonly hasVerification: boolean;
  readonly spending = new Spending();
  readonly ttl: PausableTtl;
  closed: EventOf<'run-closed'> | undefined;
  isPruned = false;
  /** As the run itself has recorded. */
  isFrozen = false;
  takeover: 'changed' | 'compared' | undefined;
  budget: Budget | undefined;
  private readonly steps: Map<number, Step>;
  private readonly needingPerson = new Set<string>();
  private readonly given = new Map<string, Ending>();
  private readonly redos = new Map<string, number>();

  /** @param parent The run that started it, if it is a child run. */
  constructor(
    readonly id: string,
    { data, at }: EventOf<'run-submitted'>,
    readonly parent: Trace | undefined,
  ) {
    this.terms = data;
    this.budget = data.budget;
    this.starter = [...(parent?.nodes.values() ?? [])].find(
      (node) => eventsOf(node, 'child-started')[0]?.data.run === id,
    );
    this.ttl = new PausableTtl((data.startAtMs ?? at) + data.ttlMs);
    const plan = data.plan.value as unknown as WorkflowDefinition[];
    const own = plan.filter(({ name }) => name === (data.workflow ?? data.agent));
    this.steps = new Map(own.flatMap(({ root }) => stepsWithin(root)).map((step) => [step.id, step]));
    this.hasVerification = [...this.steps.values()].some(({ kind }) => kind === 'verify');
  }

  get topSteps(): string[] {
    const root = this.steps.get(0);
    return root?.kind === 'graph' ? root.members.map(({ step }) => step.name) : [];
  }

  /** The outcome that a person has given a step in a takeover. */
  givenFor(path: string): Ending | undefined {
    return this.given.get(path);
  }

  /** Whether a step's outcome comes from a person or an earlier run, and not from its own work. */
  isSettled(path: string): boolean {
    return this.given.has(path) || this.nodes.get(path)?.reuse !== undefined;
  }

  openedBy(seq: number): TracedNode | undefined {
    return [...this.nodes.values()].find(({ events }) => events[0]?.seq === seq);
  }

  step(id: number | Step): Step {
    if (typeof id !== 'number') return id;
    const step = this.steps.get(id);
    if (!step) throw new Error(`The run ${this.id} names the step ${id}, which its plan doesn't have.`);
    return step;
  }

  fold(event: RunEvent): void {
    this.events.push(event);
    const node = this.nodes.get(event.node);
    if (node) this.foldLeaf(node, event);
    switch (event.type) {
      case 'run-started':
      case 'step-opened':
        this.open(event, event.data);
        break;
      case 'step-skipped':
        this.open(event, undefined);
        this.close(event, { state: 'skipped' });
        break;
      case 'step-superseded':
        this.setAside(event.node);
        break;
      case 'budget-raised':
        this.budget = event.data.budget;
        break;
      case 'run-closed':
        this.closed = event;
        this.close(event, endingOf(event));
        break;
      case 'step-closed':
        this.close(event, endingOf(event));
        break;
      default:
        this.foldFreeze(event, node);
    }
  }

  /** Call it once all the events of a decision are folded. */
  sketch(): void {
    const isLone = this.terms.agent !== undefined || this.steps.get(0)?.kind !== 'graph';
    const steps = [...this.nodes].flatMap(([path, { end, step }]) => {
      const isTop = isLone ? path === '' : path === step.name;
      return isTop && end ? [[step.name, end] as const] : [];
    });
    const open = { state: this.isFrozen || this.needingPerson.size > 0 ? 'input-required' : 'open' };
    this.sketches.push(sketch(this.closed ? endingOf(this.closed) : open, steps, this.spending.total.tokens));
  }

  private foldFreeze({ type, node: path, data, at }: RunEvent, node: TracedNode | undefined): void {
    switch (type) {
      case 'run-frozen':
      case 'run-resumed':
      case 'task-frozen':
      case 'task-resumed': {
        const isFrozen = 'sinceMs' in data;
        const atMs = typeof data.sinceMs === 'number' ? data.sinceMs : at;
        const task = type.startsWith('task-') ? node : undefined;
        (task ?? this).isFrozen = isFrozen;
        this.ttl.pause(task ? `task ${path}` : 'run', isFrozen, atMs);
        for (const one of task ? [task] : this.nodes.values()) this.pauseNode(one, atMs);
        break;
      }
      case 'step-held':
        if (!node) break;
        node.dueAtMs = undefined;
        node.held = data.state && { state: data.state, output: data.output?.value, error: data.error };
        break;
      case 'step-reused':
        if (node) node.reuse = data;
        break;
      case 'step-taken-over':
        this.takeOver(data);
        break;
      case 'takeover-compared':
        this.takeover = 'compared';
        break;
      case 'takeover-closed':
        this.takeover = undefined;
        break;
      default:
    }
  }

  private pauseNode(node: TracedNode, atMs: number): void {
    if (this.isFrozen || node.isFrozen) node.pausedAtMs ??= atMs;
    else if (node.pausedAtMs !== undefined) {
      const pausedMs = atMs - node.pausedAtMs;
      node.pausedAtMs = undefined;
      node.expiresAtMs &&= node.expiresAtMs + pausedMs;
      // A backoff has done its job by waiting.
      if (!node.attempt?.end) node.dueAtMs &&= node.dueAtMs + pausedMs;
    }
  }

  /** A task that is done again begins afresh, while its earlier attempts keep it as it was. */
  private takeOver({ path, action, expected, agent }: EventOf<'step-taken-over'>['data']): void {
    this.takeover = 'changed';
    this.given.delete(path);
    if (action === 'supply') this.given.set(path, { state: 'completed', output: expected?.value });
    if (action === 'skip') this.given.set(path, { state: 'skipped' });
    const node = this.nodes.get(path);
    if (!node?.opening || node.step.kind !== 'task' || this.given.has(path)) return;
    const old = { ...node };
    for (const attempt of this.attempts.values()) if (attempt.node === node) attempt.node = old;
    delete node.attempt;
    node.step = { ...node.step, agent: agent ?? node.step.agent };
    node.generation += '+';
    node.opening = { ...node.opening, input: expected ?? node.opening.input };
    node.children = node.children.filter(({ opening }) => opening?.request === undefined);
    node.events = node.events.filter(({ type }) => !FORGOTTEN.has(type));
  }

  private foldLeaf(node: TracedNode, event: RunEvent): void {
    const { attempt } = node;
    node.events.push(event);
    if (event.type === 'task-scheduled') {
      node.attempt = { seq: event.seq, node, terms: event.data };
      node.dueAtMs = undefined;
      this.attempts.set(event.seq, node.attempt);
    } else if (attempt && (event.type === 'task-acked' || event.type === 'task-dispatched')) {
      attempt.beganAtMs = event.at;
      if (event.type === 'task-acked') attempt.nonce = event.data.nonce;
      node.dueAtMs = event.at + attempt.terms.timeoutMs;
    } else if (attempt && endsAttempt(event)) {
      attempt.end ??= event;
      node.dueAtMs = 'retryAtMs' in event.data ? event.data.retryAtMs : undefined;
    } else if (event.type === 'timer-set') node.dueAtMs = event.data.dueAtMs;
    else if (event.type === 'review-opened') this.needPerson(event, true);
    else if (event.type === 'child-canceled') this.abandoned.add(event.data.run);
    else if (event.type === 'child-reported' && !node.end) this.needPerson(event, event.data.needsPerson);
    if ('usage' in event.data && event.data.usage)
      this.spending.report(attempt?.seq ?? node, event.data.usage);
  }

  private open(
    event: EventOf<'run-started' | 'step-opened' | 'step-skipped'>,
    opening: TracedNode['opening'],
  ): void {
    const path = event.node;
    const parent = path === '' ? undefined : this.nodes.get(parentOf(path));
    const node: TracedNode = {
      key: keyOf(path),
      step: this.step(event.data.step),
      generation: `${parent?.generation ?? ''}.${this.redos.get(path) ?? 0}`,
      opening,
      parent,
      children: [],
      events: [event],
      expiresAtMs: opening?.expiresAtMs,
      pausedAtMs: this.isFrozen ? event.at : undefined,
      openChildren: 0,
    };
    this.nodes.set(path, node);
    parent?.children.push(node);
    this.countChild(path, 1);
  }

  private setAside(path: string): void {
    const times = (this.redos.get(path) ?? 0) + 1;
    for (const [old, node] of [...this.nodes]) {
      if (old !== path && !old.startsWith(`${path}/`)) continue;
      const moved = `${path}~${times}${old.slice(path.length)}`;
      this.nodes.delete(old);
      this.nodes.set(moved, node);
      this.redos.delete(old);
      this.given.delete(old);
    }
    this.redos.set(path, times);
  }

  private close(event: RunEvent, end: Ending): void {
    const node = this.nodes.get(event.node);
    if (node) node.end = end;
    this.countChild(event.node, -1);
    this.needPerson(event, false);
    this.ttl.pause(`task ${event.node}`, false, event.at);
  }

  private countChild(path: string, change: number): void {
    const parent = path === '' ? undefined : this.nodes.get(parentOf(path));
    if (parent) parent.openChildren += change;
  }

  private needPerson({ node, at }: RunEvent, isNeeded: boolean): void {
    this.needingPerson[isNeeded ? 'add' : 'delete'](node);
    this.ttl.pause(`person ${node}`, isNeeded, at);
  }
}
