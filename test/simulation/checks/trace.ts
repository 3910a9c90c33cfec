import {
  type Budget,
  isClosedState,
  isObject,
  type Json,
  type JsonObject,
  type RunView,
  type Usage,
} from '#contracts';
import { type Step, stepsWithin, type WorkflowDefinition } from '#definitions';
import type { RunEvent } from '#engine';

export type EventOf<Type extends RunEvent['type']> = Extract<RunEvent, { type: Type }>;

export interface TracedAttempt {
  seq: number;
  node: TracedNode;
  terms: EventOf<'task-scheduled'>['data'];
  beganAtMs?: number;
  /** Of the ack that was committed. */
  nonce?: string;
  end?: RunEvent;
}

export interface TracedNode {
  /** The last part of its path. */
  key: string;
  step: Step;
  /** Tells it from the earlier and later steps at its path, which a redo sets aside. */
  generation: string;
  /** Absent if it was skipped. */
  opening: EventOf<'step-opened'>['data'] | undefined;
  parent: TracedNode | undefined;
  /** In the order that they opened. */
  children: TracedNode[];
  /** Its own, from its opening on. */
  events: RunEvent[];
  /** The latest that it may close. */
  expiresAtMs: number | undefined;
  /** When its timer, its attempt's timeout or its backoff ends. */
  dueAtMs?: number | undefined;
  attempt?: TracedAttempt;
  /** Since when its deadlines stand still. */
  pausedAtMs?: number | undefined;
  /** By its agent's freeze. */
  isFrozen?: boolean;
  /** The outcome that waits for the end of a freeze. */
  held?: Ending | undefined;
  /** Set if its outcome was kept or supplied before it began. */
  reuse?: EventOf<'step-reused'>['data'];
  openChildren: number;
  end?: Ending;
}

export type NodeOf<Kind extends Step['kind']> = TracedNode & { step: Extract<Step, { kind: Kind }> };

export interface Ending {
  state: string;
  output?: Json | undefined;
  error?: { code: string; message: string } | undefined;
}

export const parentOf = (path: string): string => path.slice(0, Math.max(0, path.lastIndexOf('/')));
export const keyOf = (path: string): string => path.slice(path.lastIndexOf('/') + 1);

const ATTEMPT_ENDINGS = new Set<RunEvent['type']>([
  'task-completed',
  'task-failed',
  'task-returned',
  'task-canceled',
  'task-handed-off',
  'task-suspended',
  'task-interrupted',
]);

/** What a task that a person has had done again knows nothing of. */
const FORGOTTEN = new Set<RunEvent['type']>([
  'task-completed',
  'task-failed',
  'task-handed-off',
  'task-suspended',
  'request-answered',
  'task-called',
]);

export const endsAttempt = ({ type }: RunEvent): boolean => ATTEMPT_ENDINGS.has(type);

export const hasResult = (attempt: TracedAttempt | undefined): boolean =>
  attempt?.end?.type === 'task-completed' || attempt?.end?.type === 'task-handed-off';

export const eventsOf = <Type extends RunEvent['type']>(
  { events }: TracedNode,
  type: Type,
): EventOf<Type>[] => events.filter((event): event is EventOf<Type> => event.type === type);

export const verdictOn = ({ events, reuse }: Pick<TracedNode, 'events' | 'reuse'>): string | undefined =>
  (reuse?.decision ?? events.find((event) => event.type === 'review-decided')?.data)?.verdict;

/** Agents answer junk too. */
export const fieldsOf = (value: Json | undefined): JsonObject => (isObject(value) ? value : {});

/** The node and those around it, the innermost first. */
export const lineageOf = (node: TracedNode | undefined): TracedNode[] =>
  node ? [node, ...lineageOf(node.parent)] : [];

export const agentAt = ({ step }: TracedNode): string | undefined =>
  step.kind === 'task' ? step.agent : undefined;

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
  closed: EventOf<'run-closed'> | undefined;
  isPruned = false;
  /** As the run itself has recorded. */
  isFrozen = false;
  takeover: 'changed' | 'compared' | undefined;
  budget: Budget | undefined;
  private readonly steps: Map<number, Step>;
  private readonly needingPerson = new Set<string>();
  /** Whatever makes the TTL stand still. */
  private readonly pauses = new Set<string>();
  private readonly given = new Map<string, Ending>();
  private readonly spenders = new Map<number | TracedNode, Required<Usage>>();
  private readonly redos = new Map<string, number>();
  private expiresAtMs: number;
  private pausedAtMs = 0;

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
    this.expiresAtMs = (data.startAtMs ?? at) + data.ttlMs;
    const plan = data.plan.value as unknown as WorkflowDefinition[];
    const own = plan.filter(({ name }) => name === (data.workflow ?? data.agent));
    this.steps = new Map(own.flatMap(({ root }) => stepsWithin(root)).map((step) => [step.id, step]));
    this.hasVerification = [...this.steps.values()].some(({ kind }) => kind === 'verify');
  }

  /** The TTL stands still while a person is needed, and under a freeze. */
  get deadlineMs(): number {
    return this.pauses.size > 0 ? Infinity : this.expiresAtMs;
  }

  get spent(): { tokens: number; costUsd: number } {
    const total = { tokens: 0, costUsd: 0 };
    for (const { inputTokens, outputTokens, costUsd } of this.spenders.values()) {
      total.tokens += inputTokens + outputTokens;
      total.costUsd += costUsd;
    }
    return total;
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

  tokensWithin(node: TracedNode): number {
    const own = eventsOf(node, 'task-scheduled').flatMap(({ seq }) => this.spenders.get(seq) ?? []);
    const parts = [
      ...own.map((usage) => usage.inputTokens + usage.outputTokens),
      ...node.children.map((child) => this.tokensWithin(child)),
    ];
    return parts.reduce((sum, tokens) => sum + tokens, 0);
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
    this.sketches.push(sketch(this.closed ? endingOf(this.closed) : open, steps, this.spent.tokens));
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
        this.pause(task ? `task ${path}` : 'run', isFrozen, atMs);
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
    if ('usage' in event.data && event.data.usage) this.spend(attempt?.seq ?? node, event.data.usage);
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
    this.pause(`task ${event.node}`, false, event.at);
  }

  private countChild(path: string, change: number): void {
    const parent = path === '' ? undefined : this.nodes.get(parentOf(path));
    if (parent) parent.openChildren += change;
  }

  private needPerson({ node, at }: RunEvent, isNeeded: boolean): void {
    this.needingPerson[isNeeded ? 'add' : 'delete'](node);
    this.pause(`person ${node}`, isNeeded, at);
  }

  private pause(cause: string, isPaused: boolean, atMs: number): void {
    if (isPaused && this.pauses.size === 0) this.pausedAtMs = atMs;
    if (isPaused) this.pauses.add(cause);
    else if (this.pauses.delete(cause) && this.pauses.size === 0) this.expiresAtMs += atMs - this.pausedAtMs;
  }

  /** Each measure of a report is a total so far, and one that it leaves out stands. */
  private spend(
    spender: number | TracedNode,
    { inputTokens = 0, outputTokens = 0, costUsd = 0 }: Usage,
  ): void {
    const known = this.spenders.get(spender);
    this.spenders.set(spender, {
      inputTokens: Math.max(known?.inputTokens ?? 0, inputTokens),
      outputTokens: Math.max(known?.outputTokens ?? 0, outputTokens),
      costUsd: Math.max(known?.costUsd ?? 0, costUsd),
    });
  }
}

export function endingOf({ data }: EventOf<'step-closed' | 'run-closed'>): Ending {
  return { state: data.state, output: data.output?.value, error: data.error };
}

/** A closed run shows the steps that it never reached as skipped, so skipped ones are left out on both sides. */
function sketch(run: Ending, steps: (readonly [string, Ending])[], tokens: number): string {
  const brief = ({ state, output, error }: Ending): unknown[] => [state, output, error?.code];
  const closed = steps.filter(([, { state }]) => state !== 'skipped').sort(([a], [b]) => (a < b ? -1 : 1));
  return JSON.stringify([brief(run), tokens, closed.map(([name, end]) => [name, ...brief(end)])]);
}

/** What `Trace` keeps in `sketches`, but from the API's answer. */
export function sketchOfView({ state, output, error, steps, usage }: RunView): string {
  const isPlain = state === 'submitted' || state === 'working';
  const closed = Object.entries(steps).filter(
    ([, step]) => step.state !== 'pending' && step.state !== 'skipped' && isClosedState(step.state),
  );
  return sketch(
    { state: isPlain ? 'open' : state, output, error },
    closed,
    usage.inputTokens + usage.outputTokens,
  );
}
