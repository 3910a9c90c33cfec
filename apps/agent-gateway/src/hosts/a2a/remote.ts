import {
  type AgentCard,
  type Message,
  type StreamResponse,
  type Task as RemoteTask,
  TaskState,
} from '@a2a-js/sdk';
import type { Client } from '@a2a-js/sdk/client';
import {
  ContentTypeNotSupportedError,
  ExtensionSupportRequiredError,
  RequestMalformedError,
  UnsupportedOperationError,
  VersionNotSupportedError,
} from '@a2a-js/sdk/errors';
import { sleep, systemClock as clock } from '#clock';
import { messageOf, TaskError } from '#contracts';
import type { Task } from '#sdk';
import { type Letter, requestOf, textIn } from './messages.js';

const POLL = { firstMs: 50, longestMs: 2000 };
/** How long a call that cleans up may outlive its attempt. */
const PARTING_MS = 5000;

/** The same message would get these again. */
const REFUSALS = [
  ContentTypeNotSupportedError,
  ExtensionSupportRequiredError,
  RequestMalformedError,
  UnsupportedOperationError,
  VersionNotSupportedError,
];

const UNDER_WAY = [
  TaskState.TASK_STATE_UNSPECIFIED,
  TaskState.TASK_STATE_SUBMITTED,
  TaskState.TASK_STATE_WORKING,
];

export const stateOf = ({ status }: Pick<RemoteTask, 'status'>): TaskState =>
  status?.state ?? TaskState.TASK_STATE_UNSPECIFIED;
export const isUnderWay = (remote: Pick<RemoteTask, 'status'>): boolean =>
  UNDER_WAY.includes(stateOf(remote));

/** One attempt's calls to an A2A agent. */
export class Remote {
  constructor(
    private readonly client: Client,
    private readonly card: AgentCard,
    private readonly task: Task,
  ) {}

  /** It outlasts a cancel by a little, to learn the id of the task that must then be canceled. */
  async send(letter: Letter): Promise<RemoteTask | Message> {
    this.task.signal.throwIfAborted();
    try {
      return await this.outlasting((signal) =>
        this.client.sendMessage(requestOf(letter, this.card), { signal }),
      );
    } catch (error) {
      if (!REFUSALS.some((kind) => error instanceof kind)) throw error;
      throw new TaskError(`The agent refused the message: ${messageOf(error)}`, {
        code: 'a2a-rejected',
        retryable: false,
      });
    }
  }

  get(id: string): Promise<RemoteTask> {
    return this.client.getTask({ tenant: '', id, historyLength: 0 }, { signal: this.task.signal });
  }

  /** The task may have closed meanwhile, or its agent be unable to. Neither changes the attempt's outcome. */
  async cancel(id: string): Promise<void> {
    const request = { tenant: '', id, metadata: undefined };
    await this.client.cancelTask(request, { signal: AbortSignal.timeout(PARTING_MS) }).catch(() => undefined);
  }

  /** Gives the task once it is no longer `isPending`. Its stream only says when to look, so a broken one loses nothing. */
  async follow(first: RemoteTask, isPending: (remote: RemoteTask) => boolean): Promise<RemoteTask> {
    let remote = first;
    for (let pauseMs = POLL.firstMs; isPending(remote); pauseMs = Math.min(pauseMs * 2, POLL.longestMs)) {
      const hasNews =
        this.card.capabilities?.streaming && isUnderWay(remote) && (await this.listen(remote.id));
      if (!hasNews || pauseMs > POLL.firstMs) await sleep(clock, pauseMs, this.task.signal);
      const before = textIn(remote.status?.message?.parts);
      remote = await this.get(remote.id);
      if (isUnderWay(remote) && textIn(remote.status?.message?.parts) !== before)
        this.report(remote.status?.message);
    }
    return remote;
  }

  /** Passes progress on. Gives whether the stream said that the work has stopped. */
  private async listen(id: string): Promise<boolean> {
    const done = new AbortController();
    const signal = AbortSignal.any([this.task.signal, done.signal]);
    try {
      for await (const { payload } of this.client.resubscribeTask({ tenant: '', id }, { signal })) {
        if (payload && this.hear(payload)) return true;
      }
    } catch {
      // As for a task that has just closed. Asking for the task tells.
    } finally {
      done.abort();
    }
    return false;
  }

  private hear({ $case, value }: NonNullable<StreamResponse['payload']>): boolean {
    if ($case === 'message') this.report(value);
    else if ($case === 'artifactUpdate') this.report(value.artifact);
    else if (isUnderWay(value)) this.report(value.status?.message);
    else return true;
    return false;
  }

  private report(holder: Pick<Message, 'parts'> | undefined): void {
    for (const { content } of holder?.parts ?? []) {
      if (content?.$case === 'text') this.task.progress({ text: content.value });
      else if (content?.$case === 'data') this.task.progress(content.value);
    }
  }

  private async outlasting<Result>(call: (signal: AbortSignal) => Promise<Result>): Promise<Result> {
    const [late, done] = [new AbortController(), new AbortController()];
    const abortSoon = (): void => void sleep(clock, PARTING_MS, done.signal).then(() => late.abort());
    this.task.signal.addEventListener('abort', abortSoon, { signal: done.signal });
    try {
      return await call(late.signal);
    } finally {
      done.abort();
    }
  }
}
