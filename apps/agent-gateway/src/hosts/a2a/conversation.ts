import { type Message, type Task as RemoteTask, TaskState } from '@a2a-js/sdk';
import { TaskNotFoundError } from '@a2a-js/sdk/errors';
import { type Json, TaskError, type TaskErrorOptions } from '#contracts';
import type { Task } from '#sdk';
import { spendReported } from '../reported-usage.js';
import { stepUnless } from '../step-unless.js';
import { digestOf, outputOf, textIn, usageIn, valueOf } from './messages.js';
import { isUnderWay, type Remote, stateOf } from './remote.js';

/** The states in which a remote task gives no output. */
const SETBACKS: Partial<Record<TaskState, TaskErrorOptions & { what: string }>> = {
  [TaskState.TASK_STATE_FAILED]: { what: 'failed', code: 'a2a-failed' },
  [TaskState.TASK_STATE_CANCELED]: { what: 'was canceled', code: 'a2a-canceled' },
  [TaskState.TASK_STATE_REJECTED]: { what: 'was rejected', code: 'a2a-rejected', retryable: false },
  [TaskState.TASK_STATE_AUTH_REQUIRED]: {
    what: 'needs credentials',
    code: 'a2a-auth-required',
    retryable: false,
  },
};

const isMessage = (reply: RemoteTask | Message): reply is Message => 'messageId' in reply;
const isAsking = (remote: RemoteTask): boolean => stateOf(remote) === TaskState.TASK_STATE_INPUT_REQUIRED;
const isCompleted = (remote: RemoteTask): boolean => stateOf(remote) === TaskState.TASK_STATE_COMPLETED;
const questionKey = ({ id, status }: RemoteTask): string =>
  `question-${digestOf(JSON.stringify([id, status?.message, status?.timestamp]))}`;

/**
 * Sees one task through at an A2A agent. The id of each remote task is checkpointed, so that after a crash, or a
 * person's answer, the next turn finds the work where it was and doesn't start it again.
 */
export class Conversation {
  /** The remote task that would go on if we left now. */
  private openId: string | undefined;

  constructor(
    private readonly remote: Remote,
    private readonly task: Task,
    private readonly metadata: object,
  ) {}

  async run(input: unknown): Promise<Json> {
    try {
      let reply = await this.begin(input);
      let answered: string | undefined;
      while (!isMessage(reply)) {
        // Just after an answer, a task may still show its question.
        const remote = await this.remote.follow(
          reply,
          (one) => isUnderWay(one) || (isAsking(one) && questionKey(one) === answered),
        );
        if (!isAsking(remote)) return this.conclude(remote);
        answered = questionKey(remote);
        reply = await this.askPerson(answered, remote);
      }
      spendReported(usageIn(reply), this.task);
      return valueOf(reply.parts);
    } catch (error) {
      if (!this.willReturn(error)) await this.cancel();
      throw error;
    }
  }

  /** The task may also close while no attempt is running, as during a question or before a retry. */
  private hold(id: string): string {
    this.openId = id;
    this.task.onAbandoned(() => this.cancel());
    return id;
  }

  private async cancel(): Promise<void> {
    const id = this.openId;
    this.openId = undefined;
    if (id !== undefined) await this.remote.cancel(id);
  }

  /** Takes up the remote task that an earlier turn left, or else starts one. */
  private async begin(value: unknown): Promise<RemoteTask | Message> {
    const { task, metadata } = this;
    for (let number = 1; ; number++) {
      let started: RemoteTask | undefined;
      const send = async (): Promise<string | Message> => {
        const seed = JSON.stringify([task.idempotencyKey, number, task.feedback, task.instructions]);
        const reply = await this.remote.send({ seed, value, metadata });
        if (isMessage(reply)) return reply;
        started = reply;
        return this.hold(reply.id);
      };
      const id = await stepUnless(task, `remote-task-${number}`, send, (sent) => typeof sent !== 'string');
      if (typeof id !== 'string') return id;
      const remote = started ?? (await this.takeUp(id));
      if (remote) return remote;
    }
  }

  /** Undefined if there is nothing more to be had from it. */
  private async takeUp(id: string): Promise<RemoteTask | undefined> {
    this.hold(id);
    const remote = await this.remote.get(id).catch((error: unknown) => {
      if (error instanceof TaskNotFoundError) return undefined;
      throw error;
    });
    const isSpent =
      !remote || stateOf(remote) in SETBACKS || (isCompleted(remote) && this.task.feedback !== undefined);
    if (!isSpent) return remote;
    this.openId = undefined;
    return undefined;
  }

  private async askPerson(key: string, about: RemoteTask): Promise<RemoteTask | Message> {
    const { task, metadata } = this;
    const question = valueOf(about.status?.message?.parts) ?? 'The agent needs input, and did not say what.';
    const { output, error } = await task.ask(key, question);
    if (error) throw new TaskError(error.message, { code: error.code, retryable: false });
    return this.remote.send({ seed: key, value: output, metadata, about });
  }

  private conclude(remote: RemoteTask): Json {
    spendReported(usageIn(remote), this.task);
    if (stateOf(remote) !== TaskState.TASK_STATE_AUTH_REQUIRED) this.openId = undefined;
    if (isCompleted(remote)) return outputOf(remote);
    const { what, ...options } = SETBACKS[stateOf(remote)] ?? {
      what: 'is in an unknown state',
      code: 'invalid-reply',
      retryable: false,
    };
    const said = textIn(remote.status?.message?.parts);
    throw new TaskError(`The agent's task ${what}${said ? `: ${said}` : '.'}`, options);
  }

  /** Whether another turn is likely to come for the remote task. */
  private willReturn(error: unknown): boolean {
    const { signal } = this.task;
    if (signal.aborted) return (signal.reason as TaskError).retryAfterMs !== undefined;
    return !(error instanceof TaskError) || error.retryable;
  }
}
