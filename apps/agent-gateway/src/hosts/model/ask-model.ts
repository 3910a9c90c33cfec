import {
  type AssistantModelMessage,
  jsonSchema,
  type LanguageModel,
  type ModelMessage,
  Output,
  streamText,
  ToolChoiceViolationError,
  type ToolSet,
} from 'ai';
import { isObject, type JsonObject, messageOf, TaskError } from '#contracts';
import type { Task } from '#sdk';
import { failureOfStatus } from '../http/status.js';
import { Narrator } from './narrator.js';
import type { Provider } from './provider.js';
import type { ModelTools } from './tools.js';
import { warnOnce } from './warnings.js';

globalThis.AI_SDK_LOG_WARNINGS ??= warnOnce;

/** What stays the same through one attempt's requests. */
export interface Setting {
  task: Task;
  provider: Provider;
  model: LanguageModel;
  system: string | undefined;
  /** For the provider to enforce. */
  schema: JsonObject | undefined;
  tools: ModelTools;
}

export interface ToolCall {
  id: string;
  name: string;
  /** Null if the model wrote no JSON object. */
  args: JsonObject | null;
}

/** One reply, as JSON. */
export type Reply =
  | { text: string; calls?: undefined }
  | { calls: ToolCall[]; messages: AssistantModelMessage[] };

/** Errors that come within a stream, by Anthropic's names for them, and the statuses that they stand for. */
const STATUS_BY_TYPE: Record<string, number | undefined> = { rate_limit_error: 429, overloaded_error: 529 };

export const budgetSpent = (): TaskError =>
  new TaskError('The model went on calling tools after its call budget was spent.', {
    code: 'call-budget-spent',
    retryable: false,
  });

/** Makes one request, reports its text as it comes, and records what it cost. */
export async function askModel(setting: Setting, messages: ModelMessage[], mayCall: boolean): Promise<Reply> {
  const { task, provider, model, system, schema, tools } = setting;
  const result = streamText({
    ...provider.settings,
    model,
    system,
    messages,
    ...(tools.size > 0 && { tools: declared(tools), toolChoice: mayCall ? 'auto' : 'none' }),
    ...(schema && { output: Output.object({ schema: jsonSchema(schema) }) }),
    abortSignal: task.signal,
    // Retries are the fleet's to count and to pace.
    maxRetries: 0,
    // It would log them. They come in the stream too.
    onError: () => undefined,
  });

  const narrator = new Narrator(task);
  const errors: unknown[] = [];
  try {
    for await (const part of result.fullStream) {
      if (part.type === 'text-delta') narrator.add(part.text);
      else if (part.type === 'finish-step') task.spend(provider.usageOf(part.usage));
      else if (part.type === 'error') errors.push(part.error);
    }
  } finally {
    narrator.flush();
  }
  task.signal.throwIfAborted();
  if (errors.length > 0) throw failureOf(errors[0]);

  const [finishReason, rawReason] = [await result.finishReason, await result.rawFinishReason];
  if (finishReason === 'length') {
    const message =
      "The model's answer was cut off at its limit of tokens. Raise maxOutputTokens, or ask for less.";
    throw new TaskError(message, { code: 'model-cut-off', retryable: false });
  }
  if (finishReason === 'content-filter')
    throw new TaskError('The model declined to answer.', { code: 'model-declined', retryable: false });
  if (rawReason === undefined)
    throw new TaskError("The model's stream ended before its answer did.", { code: 'connection-failed' });

  const calls = (await result.toolCalls).map(({ toolCallId: id, toolName: name, input }) => ({
    id,
    name,
    args: isObject(input) ? input : null,
  }));
  if (calls.length === 0) return { text: await result.text };
  return {
    calls,
    messages: (await result.response).messages.filter((message) => message.role === 'assistant'),
  };
}

/** With no `execute`, so the library hands each call back. The loop must be able to suspend between two requests. */
const declared = (tools: ModelTools): ToolSet =>
  Object.fromEntries(
    Array.from(tools, ([name, { description, inputSchema }]) => [
      name,
      { description, inputSchema: jsonSchema(inputSchema) },
    ]),
  );

function failureOf(error: unknown): unknown {
  if (ToolChoiceViolationError.isInstance(error)) return budgetSpent();
  if (!isObject(error)) return error;
  const { statusCode, type, message } = error;
  const said = typeof message === 'string' ? message : messageOf(error);
  const status = statusCode === 529 ? statusCode : STATUS_BY_TYPE[type as string];
  if (status) return failureOfStatus(status, new Headers(), said);
  return new Error(said, { cause: error });
}
