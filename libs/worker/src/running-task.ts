import {
  checkRequest,
  type Declaration,
  DeclarationShape,
  type Failure,
  MAX_USAGE,
  Refusal,
  type Shape,
  TaskError,
  type Usage,
  UsageShape,
  type WorldModel,
} from '#contracts';
import type { Task } from './agent.js';
import { Checkpoints } from './checkpoints.js';
import type { Outcome, ReceivedTask, WorkerContext } from './context.js';
import { Cooperation } from './cooperation.js';
import type { ReplyPath } from './pending-replies.js';
import { Progress } from './progress.js';
import { type TaskBlobs, taskBlobs } from './task-blobs.js';
import { Turn, type TurnOwner } from './turn.js';
import type { CleanUp } from './vigils.js';
import { currentWorldModel } from './world.js';

export interface TaskOwner extends TurnOwner {
  reportSpending(): void;
}

const MEASURES = ['inputTokens', 'outputTokens', 'costUsd'] as const;

/**
 * The `task` that a handler is given, and what the handler has said through it.
 * Most handlers use few of its parts, so each is made on first use. Its state is out of reach of a log line.
 */
export class RunningTask implements Task {
  readonly id: string;
  readonly run: string;
  readonly stepName: string;
  readonly attempt: number;
  readonly idempotencyKey: string;
  readonly timeoutMs: number;
  readonly traceparent: string | undefined;
  readonly hlc: string | undefined;
  readonly contract: string | undefined;
  readonly shadow: boolean;
  readonly promised: Task['promised'];
  readonly authority: Task['authority'];
  readonly brief: Task['brief'];
  readonly roster: Task['roster'];
  readonly hasAdvisor: boolean;
  readonly crew: Task['crew'];
  readonly needs: Task['needs'];
  readonly feedback: Task['feedback'];
  readonly instructions: Task['instructions'];
  readonly history: Task['history'];
  readonly retrospective: Task['retrospective'];
  usage: Usage | undefined;
  declaration: Declaration | undefined;
  worldModel: WorldModel | undefined;

  readonly #context: WorkerContext;
  readonly #owner: TaskOwner;
  readonly #message: ReceivedTask;
  readonly #path: ReplyPath;
  #controller: AbortController | undefined;
  #checkpoints: Checkpoints | undefined;
  #progress: Progress | undefined;
  #turn: Turn | undefined;
  #cooperation: Cooperation | undefined;
  #blobs: TaskBlobs | undefined;
  #cleanUp: CleanUp | undefined;
  #outcome: Outcome | undefined;
  #abortReason: TaskError | undefined;

  constructor(context: WorkerContext, message: ReceivedTask, path: ReplyPath, owner: TaskOwner) {
    this.#owner = owner;
    this.id = message.id;
    this.run = message.run;
    this.stepName = message.step;
    this.attempt = message.attempt;
    this.idempotencyKey = message.idempotencyKey;
    this.timeoutMs = message.timeoutMs;
    this.traceparent = message.traceparent;
    this.hlc = message.hlc;
    this.contract = message.contract;
    this.shadow = message.shadow === true;
    this.promised = message.promised;
    this.authority = message.authority;
    this.brief = message.brief;
    this.roster = message.roster ?? [];
    this.hasAdvisor = message.hasAdvisor ?? false;
    this.crew = message.crew;
    this.needs = message.needs ?? {};
    this.feedback = message.feedback;
    this.instructions = message.instructions ?? [];
    this.history = message.history ?? [];
    this.retrospective = message.retrospective;
    this.#context = context;
    this.#message = message;
    this.#path = path;
  }

  get signal(): AbortSignal {
    this.#controller ??= new AbortController();
    if (this.#abortReason) this.#controller.abort(this.#abortReason);
    return this.#controller.signal;
  }

  get delegate(): Task['delegate'] {
    return this.#cooperate().delegate;
  }

  get consult(): Task['consult'] {
    return this.#cooperate().consult;
  }

  get ask(): Task['ask'] {
    return this.#cooperate().ask;
  }

  get authorize(): Task['authorize'] {
    return this.#cooperate().authorize;
  }

  get sleep(): Task['sleep'] {
    return this.#cooperate().sleep;
  }

  get waitFor(): Task['waitFor'] {
    return this.#cooperate().waitFor;
  }

  get handoff(): Task['handoff'] {
    return this.#cooperate().handoff;
  }

  get mail(): Task['mail'] {
    return this.#cooperate().mail;
  }

  get topics(): Task['topics'] {
    return this.#cooperate().topics;
  }

  get blobs(): TaskBlobs {
    return (this.#blobs ??= taskBlobs(() => this.#cooperate().blobAddress(), this.signal));
  }

  get note(): Task['note'] {
    return this.#cooperate().records.note;
  }

  get tool(): Task['tool'] {
    return this.#cooperate().records.tool;
  }

  get recordTool(): Task['recordTool'] {
    return this.#cooperate().records.recordTool;
  }

  get trace(): Task['trace'] {
    return this.#cooperate().records.trace;
  }

  get onAbandoned(): Task['onAbandoned'] {
    return (cleanUp) => {
      this.#cleanUp = cleanUp;
      if (this.#outcome) this.#keepVigil();
      else this.#context.vigils.end(this.#message);
    };
  }

  get hasCooperated(): boolean {
    return this.#cooperation !== undefined;
  }

  readonly progress = (data: unknown): void => {
    if (this.#outcome) return;
    this.#progress ??= new Progress(this.#context, this.#message, this.#path.route);
    this.#progress.report(data);
  };

  readonly spend = (usage: Usage): void => {
    // A provider's record may hold more than we count. One with nothing that we count is a mistake.
    const counted = MEASURES.filter((measure) => usage[measure] !== undefined);
    const known = counted.length > 0 ? Object.fromEntries(counted.map((name) => [name, usage[name]])) : usage;
    const spent = checked(UsageShape, known, 'The usage');
    const total: Usage = Object.assign({}, this.usage);
    for (const measure of counted) {
      total[measure] = Math.min(MAX_USAGE, (total[measure] ?? 0) + (spent[measure] ?? 0));
    }
    this.usage = total;
    this.#owner.reportSpending();
  };

  readonly declare = (declaration: Declaration): void => {
    this.declaration = Object.assign(
      {},
      this.declaration,
      checked(DeclarationShape, declaration, 'The declaration'),
    );
  };

  readonly believe = (worldModel: WorldModel): void => {
    this.worldModel = currentWorldModel({ worldModel });
  };

  readonly step = <Value>(key: string, work: () => Value | Promise<Value>): Promise<Value> => {
    this.#checkpoints ??= new Checkpoints(this.#takeTurn());
    return this.#checkpoints.step(key, work) as Promise<Value>;
  };

  settled(ending: 'returned' | 'threw'): Promise<void> {
    return this.#cooperate().settled(ending);
  }

  putsAside(stopCause: Failure | undefined): boolean {
    return this.#turn?.putsAside(stopCause) ?? false;
  }

  /** With a reason, also aborts the signal. Its listeners run now, and can still `spend`. */
  close(outcome: Outcome, abortReason?: TaskError): void {
    this.#outcome = outcome;
    this.#abortReason = abortReason;
    this.#progress?.flush();
    this.#turn?.close(this.#end());
    this.#keepVigil();
    if (abortReason) this.#controller?.abort(abortReason);
  }

  #keepVigil(): void {
    if (this.#cleanUp && this.#outcome !== 'completed')
      this.#context.vigils.begin(this.#message, this.#path, this.#cleanUp);
  }

  #takeTurn(): Turn {
    if (this.#turn) return this.#turn;
    this.#turn = new Turn(this.#context, this.#message, this.#path, this.#owner);
    if (this.#outcome) this.#turn.close(this.#end());
    return this.#turn;
  }

  #cooperate(): Cooperation {
    return (this.#cooperation ??= new Cooperation(this.#takeTurn()));
  }

  #end(): TaskError | 'suspended' {
    if (this.#outcome === 'suspended') return 'suspended';
    return this.#abortReason ?? new TaskError('The handler has returned: await each step.');
  }
}

function checked<T extends object>(shape: Shape<T>, value: unknown, what: string): T {
  const valid = checkRequest(shape, value, what);
  if (valid instanceof Refusal) throw new TaskError(valid.message, { retryable: false });
  return valid;
}
