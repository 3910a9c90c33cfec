import type { LanguageModel, LanguageModelUsage } from 'ai';
import type { JsonObject, Usage } from '#contracts';
import { type Field, type Keys, map, read, type Reader } from '#definitions';
import type { Task } from '#sdk';
import { headerValue } from '../headers.js';
import type { Site } from '../host.js';
import { Endpoint } from '../http/endpoint.js';

/** A stream spends a few hundred bytes on each token. */
const STREAM_OVERHEAD = 16;
const MILLION = 1_000_000;

interface Connection {
  baseURL: string;
  apiKey: string;
  fetch: typeof fetch;
}

/** Each is given all of its settings, so that none looks for a key or an address in the environment. */
const APIS = {
  async openai(connection: Connection, model: string): Promise<LanguageModel> {
    const { createOpenAICompatible } = await import('@ai-sdk/openai-compatible');
    const settings = { name: 'openai', includeUsage: true, supportsStructuredOutputs: true };
    return createOpenAICompatible({ ...connection, ...settings })(model);
  },
  async anthropic(connection: Connection, model: string): Promise<LanguageModel> {
    const { createAnthropic } = await import('@ai-sdk/anthropic');
    return createAnthropic(connection)(model);
  },
};

const numberUpTo =
  (max: number): Reader<number> =>
  (field) =>
    typeof field.value === 'number' && field.value >= 0 && field.value <= max
      ? field.value
      : field.expected(`a number from 0 to ${max}`, 0);

/** In dollars for a million tokens. */
const prices = map((keys) => {
  const price = numberUpTo(MILLION);
  const input = keys.required('input', price);
  return {
    input,
    output: keys.required('output', price),
    cacheRead: keys.optional('cacheRead', price) ?? input,
    cacheWrite: keys.optional('cacheWrite', price) ?? input,
  };
});

const anyMap = (field: Field): JsonObject =>
  field.isMap ? (field.value as JsonObject) : field.expected('a map', {});

export type Provider = ReturnType<typeof readProvider>;

/** Reads which model is called, where, how, and at what price. */
export function readProvider(keys: Keys, site: Site) {
  const api = keys.optional('api', read.oneOf('openai', 'anthropic')) ?? 'openai';
  const model = keys.required('model', read.model);
  const endpoint = new Endpoint(keys, site);
  const apiKey = keys.optional('apiKey', (field) => {
    if (field.isMap) return headerValue(field, site.variables);
    field.report('Keep the key out of this file: write { env: NAME }.');
    return '';
  });
  const price = keys.optional('price', prices);
  // OpenAI's strict mode refuses optional fields and open objects, which most contracts have.
  const options = {
    ...(api === 'openai' && { strictJsonSchema: false }),
    ...keys.optional('options', anyMap),
  };

  return {
    model,
    settings: {
      temperature: keys.optional('temperature', numberUpTo(2)),
      maxOutputTokens: keys.optional('maxOutputTokens', read.count),
      providerOptions: { [api]: options },
    },

    connect(task: Task): Promise<LanguageModel> {
      const fetch = endpoint.fetchFor(task, { overhead: STREAM_OVERHEAD });
      const { origin, pathname, search } = endpoint.url;
      // The libraries append their paths to the base, so a query, such as Azure's `api-version`, goes on afterwards.
      const withQuery: typeof fetch = (url, init) => fetch((url as string) + search, init);
      return APIS[api]({ baseURL: origin + pathname, apiKey: apiKey ?? '', fetch: withQuery }, model);
    },

    usageOf({ inputTokens = 0, outputTokens = 0, inputTokenDetails }: LanguageModelUsage): Usage {
      if (!price) return { inputTokens, outputTokens };
      const { cacheReadTokens = 0, cacheWriteTokens = 0 } = inputTokenDetails;
      const cost =
        Math.max(0, inputTokens - cacheReadTokens - cacheWriteTokens) * price.input +
        cacheReadTokens * price.cacheRead +
        cacheWriteTokens * price.cacheWrite +
        outputTokens * price.output;
      return { inputTokens, outputTokens, costUsd: cost / MILLION };
    },
  };
}
