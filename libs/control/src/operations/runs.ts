import { randomHex } from '#clock';
import {
  canonicalJson,
  type InterruptRequest,
  isReplySignal,
  isWritten,
  type Json,
  parseDuration,
  Payload,
  type Principal,
  quoted,
  Refusal,
  RUN_ID,
  type RunView,
  sha256,
  SIGNAL_NAME,
  type StartRequest,
  type TaskView,
  type TraceContext,
} from '#contracts';
import {
  type Command,
  derivedRunId,
  noSuchRun,
  type Run,
  runIdBeside,
  runView,
  type StartRun,
  taskViews,
} from '#engine';
import type { Space } from '../commit/space.js';
import { isUnavailable } from '../routines.js';
import { Patience } from './patience.js';
import { keepVigil, type Vigil } from './vigil.js';

/** Runs whose keys begin with the same such group share a partition, and so their replies can share messages. */
const GROUPED_KEY = /^~([0-9a-f]{4})-/;

export interface StartOptions {
  idempotencyKey?: string | undefined;
  /** From the caller's `traceparent`. */
  trace?: TraceContext | undefined;
  /** For a run that comes by A2A. */
  contextId?: string | undefined;
  actor?: string | undefined;
  /** Whom the run acts for. Its idempotency keys are its own, so that no other's can lead to its run. */
  principal?: Principal | undefined;
}

export interface Started {
  run: RunView;
  /** The idempotency key had started it before. */
  isRepeat: boolean;
}

export function checkRunId(id: string): string {
  if (!RUN_ID.test(id)) throw noSuchRun(quoted(id));
  return id;
}

/** Starts, reads and steers single runs. Every method throws a refusal for what can't be done. */
export class Runs {
  constructor(
    private readonly space: Space,
    private readonly newId: () => string,
  ) {}

  /** Resolves once the run is on disk, or with `patience`, as `wait` does. */
  async start(request: StartRequest, options: StartOptions = {}, patience?: Patience): Promise<Started> {
    const { idempotencyKey: key, actor, principal } = options;
    const command = this.startCommand(request, options);
    const id = key === undefined ? this.newId() : this.idFor(key, principal);
    const vigil = patience && this.vigil(id, patience);
    try {
      const started = await this.execute(id, command, actor, (run, hasWritten) => ({
        run: vigil?.look(run) ?? runView(run),
        isRepeat: !hasWritten,
      }));
      const outcome = await vigil?.outcome().catch((error: unknown) => {
        // The run is on disk. A refusal now would have the caller start it a second time.
        if (!isUnavailable(error)) throw error;
      });
      return outcome ? { run: outcome, isRepeat: started.isRepeat } : started;
    } finally {
      vigil?.end();
    }
  }

  get(id: string): Promise<RunView> {
    return this.read(id, runView);
  }

  tasks(id: string): Promise<TaskView[]> {
    return this.read(id, (run) => taskViews(run, this.space.name));
  }

  /** The run once it is closed or needs a person, or else as it is when the time is up or the signal aborts. */
  wait(id: string, waitMs: number, signal?: AbortSignal): Promise<RunView> {
    return this.withPatience(waitMs, signal, (patience) => this.waitWith(id, patience));
  }

  /** For starts and waits that end together, when the time is up or the signal aborts. */
  withPatience<Result>(
    waitMs: number,
    signal: AbortSignal | undefined,
    use: (patience: Patience) => Promise<Result>,
  ): Promise<Result> {
    const patience = new Patience(this.space.commons.surroundings.clock, waitMs, signal);
    return use(patience).finally(patience.end);
  }

  async waitWith(id: string, patience: Patience): Promise<RunView> {
    const vigil = this.vigil(checkRunId(id), patience);
    try {
      await this.read(id, vigil.look);
      return await vigil.outcome();
    } finally {
      vigil.end();
    }
  }

  /** A run that is closed already stays as it is. */
  cancel(id: string, reason: string | undefined, actor?: string): Promise<RunView> {
    return this.execute(
      id,
      { type: 'cancel', reason: isWritten(reason) ? reason : 'It was canceled.' },
      actor,
      runView,
    );
  }

  /** Stops the tasks under a step, to go on with new instructions: these, or those that a person gives later. */
  async interrupt(id: string, request: InterruptRequest, actor?: string): Promise<RunView> {
    const { step, reason, instructions } = request;
    const checked =
      instructions === undefined || instructions === null
        ? undefined
        : this.checked(instructions, 'instructions');
    return this.execute(id, { type: 'interrupt', step, reason, instructions: checked }, actor, runView);
  }

  async signal(
    id: string,
    name: string,
    body: Json,
    options: Pick<StartOptions, 'idempotencyKey' | 'actor'> = {},
  ): Promise<RunView> {
    if (!SIGNAL_NAME.test(name)) {
      throw new Refusal(
        'invalid-request',
        `The signal's name ${quoted(name)} must be up to 63 letters, digits, dots and hyphens.`,
      );
    }
    if (isReplySignal(name))
      throw new Refusal(
        'forbidden',
        `The signal ${name} carries an agent's answer to mail. Nobody else may send it.`,
      );
    const signalId = `${name}:${options.idempotencyKey ?? randomHex(this.space.commons.surroundings.random, 16)}`;
    const command: Command = { type: 'signal', id: signalId, name, body: this.checked(body, 'The signal') };
    return this.execute(id, command, options.actor, runView);
  }

  /** `view` must take what it needs at once, and keep no part of the run that can change. */
  read<View>(id: string, view: (run: Run) => View): Promise<View> {
    return this.execute(id, undefined, undefined, view);
  }

  async execute<View>(
    id: string,
    command: Command | undefined,
    actor: string | undefined,
    view: (run: Run, hasWritten: boolean) => View,
  ): Promise<View> {
    return this.space.runLogs.execute(
      checkRunId(id),
      command,
      ({ log: { run }, refusal, hasWritten }) => {
        if (refusal) throw refusal;
        if (!run) throw noSuchRun(id);
        return view(run, hasWritten);
      },
      actor,
    );
  }

  private vigil(id: string, patience: Patience): Vigil {
    return keepVigil(this.space, id, patience, (look) => this.read(id, look));
  }

  private idFor(key: string, principal: Principal | undefined): string {
    const id = derivedRunId(this.space.name, 'idempotency key', principal?.name ?? '', key);
    const group = GROUPED_KEY.exec(key)?.[1];
    return group === undefined ? id : runIdBeside(group, id);
  }

  private startCommand(
    request: StartRequest,
    { idempotencyKey, trace, contextId, principal }: StartOptions,
  ): StartRun {
    const { workflow, agent, input = null, ttl, delay, startAt, priority, fairnessKey, budget } = request;
    const target =
      workflow === undefined ? agent !== undefined && { agent } : agent === undefined && { workflow };
    if (!target) throw new Refusal('invalid-request', 'Name either a workflow or an agent.');
    return {
      type: 'start',
      target,
      input: this.checked(input, 'input'),
      requestHash: idempotencyKey === undefined ? undefined : sha256(canonicalJson({ ...request, input })),
      ttlMs: parseDuration(ttl),
      delayMs: parseDuration(delay),
      startAtMs: startAt === undefined ? undefined : Date.parse(startAt),
      priority,
      fairnessKey,
      labels: request.labels,
      budget: budget && { tokens: budget.tokens, costUsd: budget.costUsd },
      thread: request.thread,
      affinity: request.affinity,
      trace,
      contextId,
      principal,
    };
  }

  private checked(value: Json, place: string): Payload {
    return Payload.checked(value, place, this.space.commons.surroundings.limits);
  }
}
