import { once } from 'node:events';
import { data, eventStream, type Heard, serve } from './web.fixture.js';

/** What the model does with one request. */
export interface Move {
  says?: string;
  /** Arguments that are text are sent as they are. */
  calls?: [name: string, args: unknown][];
  /** It stops at its limit of tokens, or the stream just ends, or has an error, or stays open. */
  ends?: 'at-limit' | 'abruptly' | 'overloaded' | 'never';
}

type Script = Move | Response | ((heard: Heard) => Move);

export const TOKENS = { input: 1000, cached: 400, output: 50 };

let lastCallId = 0;
const pieces = (text: string) => text.match(/.{1,4}/gsu) ?? [];
const argumentsOf = (args: unknown) => (typeof args === 'string' ? args : JSON.stringify(args));

/** Chat Completions, as OpenAI's reference describes its stream. */
async function* chatCompletion({ says = '', calls = [], ends }: Move, { body, signal }: Heard) {
  const chunk = (rest: object) =>
    data({ id: 'chatcmpl-1', object: 'chat.completion.chunk', created: 1, model: body.model, ...rest });
  const delta = (change: object, reason: string | null = null) =>
    chunk({ choices: [{ index: 0, delta: change, finish_reason: reason }] });
  yield delta({ role: 'assistant', content: '' });
  for (const content of pieces(says)) yield delta({ content });
  for (const [index, [name, args]] of calls.entries()) {
    yield delta({
      tool_calls: [
        { index, id: `call_${++lastCallId}`, type: 'function', function: { name, arguments: '' } },
      ],
    });
    for (const piece of pieces(argumentsOf(args)))
      yield delta({ tool_calls: [{ index, function: { arguments: piece } }] });
  }
  if (ends === 'never') await once(signal, 'abort');
  if (ends === 'overloaded') yield data({ error: { message: 'Overloaded', type: 'overloaded_error' } });
  if (ends && ends !== 'at-limit') return;
  yield delta({}, ends ? 'length' : calls.length > 0 ? 'tool_calls' : 'stop');
  const usage = {
    prompt_tokens: TOKENS.input,
    completion_tokens: TOKENS.output,
    total_tokens: TOKENS.input + TOKENS.output,
    prompt_tokens_details: { cached_tokens: TOKENS.cached },
  };
  if (body.stream_options?.include_usage) yield chunk({ choices: [], usage });
  yield 'data: [DONE]';
}

/** Messages, as Anthropic's reference describes its stream. Its `input_tokens` leaves out those that were cached. */
async function* message({ says = '', calls = [], ends }: Move, { body, signal }: Heard) {
  const event = (type: string, rest = {}) => `event: ${type}\n${data({ type, ...rest })}`;
  const usage = {
    input_tokens: TOKENS.input - TOKENS.cached,
    cache_read_input_tokens: TOKENS.cached,
    output_tokens: 1,
  };
  yield event('message_start', {
    message: { id: 'msg_1', type: 'message', role: 'assistant', model: body.model, content: [], usage },
  });
  const blocks: [object, object[]][] = calls.map(([name, args]) => [
    { type: 'tool_use', id: `toolu_${++lastCallId}`, name, input: {} },
    pieces(argumentsOf(args)).map((piece) => ({ type: 'input_json_delta', partial_json: piece })),
  ]);
  if (says)
    blocks.unshift([{ type: 'text', text: '' }, pieces(says).map((text) => ({ type: 'text_delta', text }))]);
  for (const [index, [block, deltas]] of blocks.entries()) {
    yield event('content_block_start', { index, content_block: block });
    for (const delta of deltas) yield event('content_block_delta', { index, delta });
    yield event('content_block_stop', { index });
  }
  if (ends === 'never') await once(signal, 'abort');
  if (ends === 'overloaded')
    yield event('error', { error: { type: 'overloaded_error', message: 'Overloaded' } });
  if (ends && ends !== 'at-limit') return;
  const reason = ends ? 'max_tokens' : calls.length > 0 ? 'tool_use' : 'end_turn';
  yield event('message_delta', {
    delta: { stop_reason: reason, stop_sequence: null },
    usage: { output_tokens: TOKENS.output },
  });
  yield event('message_stop');
}

const ROUTES = { '/v1/chat/completions': chatCompletion, '/v1/messages': message };

/** No model: a server that plays a script in either API's form. */
export async function modelServer() {
  let script: Script[] = [];
  const web = await serve((heard) => {
    const route = ROUTES[heard.path.split('?')[0]!];
    const next = route && script.shift();
    if (!next) return new Response('The script has no such request.', { status: 400 });
    return next instanceof Response
      ? next
      : eventStream(route(typeof next === 'function' ? next(heard) : next, heard));
  });
  return { ...web, will: (...moves: Script[]) => void (script = moves) };
}
