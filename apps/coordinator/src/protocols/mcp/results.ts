import { type CallToolResult, ProtocolError } from '@modelcontextprotocol/server';
import { isObject, type Json, type Refusal } from '#contracts';
import { describeReview, type Standing } from '#control';
import { retryAfterMsOf } from '../../http/problems.js';
import type { Deputy } from '../deputy.js';
import { rpcCodeOf } from '../rpc-code.js';

export const textOf = (value: Json | object): string =>
  typeof value === 'string' ? value : JSON.stringify(value);

/** The earlier revision takes only an object as structured content. */
export const resultOf = (value: Json | object): CallToolResult => ({
  content: [{ type: 'text', text: textOf(value) }],
  ...(isObject(value) && { structuredContent: value }),
});

const errorOf = (text: string, facts: object): CallToolResult => ({
  content: [{ type: 'text', text }],
  structuredContent: { ...facts },
  isError: true,
});

export const resultOfRefusal = (refusal: Refusal): CallToolResult =>
  errorOf(`${refusal.code}: ${refusal.message}`, {
    error: refusal.failure,
    retryAfterMs: retryAfterMsOf(refusal),
  });

/** Anything but the output is an error, so that no program takes "still working" for it. */
export function resultOfRun(standing: Standing): CallToolResult {
  const { id, state, output = null, error } = standing.run;
  const words = error
    ? `${error.code}: ${error.message} (run ${id})`
    : `The run ${id} has not finished. ${describeWait(standing)} Don't start it again: call get_run with its id.`;
  const result = state === 'completed' ? resultOf(output) : errorOf(words, { run: id, state, error });
  return { ...result, _meta: { 'muster/run': id } };
}

export function describeWait({ run, reviews }: Standing): string {
  if (run.frozen) return 'It is frozen, until an operator resumes it.';
  return reviews.map(describeReview).join(' ') || `It is ${run.state}.`;
}

/** Counts a request that is no call of a tool, and gives its refusal as a JSON-RPC error. */
export async function served<Result>(
  deputy: Deputy,
  method: string,
  work: () => Promise<Result>,
): Promise<Result> {
  try {
    const result = await work();
    deputy.count(method, 'ok');
    return result;
  } catch (error) {
    const refusal = deputy.refusalOf(error);
    deputy.count(method, refusal.code);
    throw new ProtocolError(rpcCodeOf(refusal), refusal.message, { code: refusal.code });
  }
}
