import { setMaxListeners } from 'node:events';
import {
  type CallToolResult,
  type Client,
  type RequestOptions,
  SdkHttpError,
  type Tool,
  type Transport,
} from '@modelcontextprotocol/client';
import { systemClock } from '#clock';
import type { Json, JsonObject, TaskError } from '#contracts';
import type { Task } from '#sdk';
import { failureOfStatus } from '../http/status.js';
import { spendReported } from '../reported-usage.js';
import { valueOfText } from '../text.js';

/** The SDK sets a timer by it, and Node fires a longer one at once. The task's signal is what ends a call. */
const NO_TIMEOUT_MS = 2 ** 31 - 1;

/** One attempt's connection to an MCP server. */
export class Session {
  private closing: Promise<void> | undefined;

  constructor(
    private readonly client: Client,
    private readonly transport: Transport & { failure: TaskError | undefined },
    private readonly task: Task,
  ) {}

  async open(): Promise<void> {
    const { signal } = this.task;
    // Each call in flight listens, and so does each session. With a limit of 0, `fetch` throws on Node 20.
    setMaxListeners(Number.MAX_SAFE_INTEGER, signal);
    // A handler that has suspended never gets to close it. Deferred, so that the SDK first cancels the open calls.
    signal.addEventListener('abort', () => systemClock.defer(() => this.close()));
    try {
      await this.request((options) => this.client.connect(this.transport, options));
      signal.throwIfAborted();
    } catch (error) {
      this.close();
      throw error;
    }
  }

  async tools(): Promise<Tool[]> {
    return (await this.request((options) => this.client.listTools(undefined, options))).tools;
  }

  /** Passes the tool's progress on, and records the usage that it reports. */
  async call(name: string, args: JsonObject, idempotencyKey: string): Promise<CallToolResult> {
    const { traceparent, progress } = this.task;
    const params = { name, arguments: args, _meta: { traceparent, 'muster/idempotencyKey': idempotencyKey } };
    const onprogress: RequestOptions['onprogress'] = (report) =>
      progress({ tool: name, progress: report.progress, total: report.total, message: report.message });
    const result = await this.request((options) => this.client.callTool(params, { ...options, onprogress }));
    spendReported(result._meta?.['muster/usage'], this.task);
    return result;
  }

  /** No outcome waits for the server to take its leave. */
  close(): void {
    this.closing ??= this.transport.close().catch(() => undefined);
  }

  private async request<Result>(send: (options: RequestOptions) => Promise<Result>): Promise<Result> {
    try {
      return await send({ signal: this.task.signal, timeout: NO_TIMEOUT_MS });
    } catch (error) {
      if (error instanceof SdkHttpError) throw failureOfStatus(error.status, new Headers(), error.message);
      throw this.transport.failure ?? error;
    }
  }
}

export const textIn = ({ content }: CallToolResult): string =>
  content.flatMap((block) => (block.type === 'text' ? [block.text] : [])).join('\n');

/** Its structured content, or else its text, or else all of its blocks. */
export function valueOf(result: CallToolResult): Json {
  const { structuredContent, content } = result;
  if (structuredContent !== undefined) return structuredContent as Json;
  return content.every(({ type }) => type === 'text') ? valueOfText(textIn(result)) : ({ content } as Json);
}
