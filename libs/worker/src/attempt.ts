import { randomHex } from '#clock';
import type { Failure, TaskMessage, TaskError } from '#contracts';
import type { AgentHandler } from './agent.js';
import type { ReceivedTask, WorkerContext } from './context.js';
import { Execution } from './execution.js';
import type { Settlement } from './intake.js';
import type { Question, ReplyPath } from './pending-replies.js';
import { setbackOf } from './setback.js';

const NONCE_LENGTH = 24;
const MIN_HEARTBEAT_MS = 10;

/** What is done with a delivery once it has a slot. */
export interface Job {
  /** Whether the coordinator has said `go`. From then on the lease guards the task, and the delivery need not. */
  readonly isCleared: boolean;
  /** Resolves when the slot is free, with what becomes of the delivery. Never rejects. */
  run(onCleared: () => void): Promise<Settlement>;
  /** Ends it now, at no cost in attempts. */
  handBack(reason: TaskError): void;
}

/** A sound task: the handshake, and after a `go`, the handler. */
export class Attempt implements Job {
  private readonly path: ReplyPath;
  private readonly ack: Extract<Question, { type: 'ack' }>;
  private execution: Execution | undefined;
  private isHandedBack = false;

  constructor(
    private readonly context: WorkerContext,
    private readonly agent: AgentHandler,
    private readonly task: ReceivedTask,
    route: string,
    hash: string,
  ) {
    const { instance, random } = context;
    const nonce = randomHex(random, NONCE_LENGTH);
    this.ack = { type: 'ack', id: task.id, token: task.token, nonce, hash, instance, build: agent.build };
    this.path = { route, heartbeatMs: Math.max(MIN_HEARTBEAT_MS, Math.floor(task.leaseMs / 3)) };
  }

  get isCleared(): boolean {
    return this.execution !== undefined;
  }

  async run(onCleared: () => void): Promise<Settlement> {
    const { clock, pending, observer } = this.context;
    const ackedAtMs = clock.now();
    const verdict = await pending.ask(this.path, this.ack);
    if (!verdict || this.isHandedBack) return 'requeue';
    if (verdict.verdict !== 'go') {
      observer.skipped?.(this.agent.name, 'not-cleared');
      return 'ack';
    }
    this.execution = new Execution(this.context, this.agent, this.task, this.path);
    this.execution.start(ackedAtMs);
    onCleared();
    await this.execution.vacated;
    return 'ack';
  }

  handBack(reason: TaskError): void {
    if (this.execution) {
      this.execution.interrupt('returned', reason);
      return;
    }
    // The ack may have been committed. If it was not, the requeued delivery serves as well as the nack.
    this.isHandedBack = true;
    const { id, token, nonce } = this.ack;
    const { error, retryAfterMs } = setbackOf(reason);
    this.context.pending.withdraw(this.ack);
    void this.context.pending.ask(this.path, { type: 'nack', id, token, nonce, error, retryAfterMs });
  }
}

/** A task that can't be run as it came, but can be answered. */
export class Rejection implements Job {
  readonly isCleared = false;
  private readonly nack: Question;

  constructor(
    private readonly context: WorkerContext,
    { id, token }: Pick<TaskMessage, 'id' | 'token'>,
    private readonly route: string,
    error: Failure,
  ) {
    this.nack = { type: 'nack', id, token, error };
  }

  async run(): Promise<Settlement> {
    const verdict = await this.context.pending.ask({ route: this.route, heartbeatMs: 5000 }, this.nack);
    return verdict ? 'ack' : 'requeue';
  }

  handBack(): void {
    this.context.pending.withdraw(this.nack);
  }
}
