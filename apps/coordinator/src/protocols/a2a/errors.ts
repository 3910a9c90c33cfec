import {
  A2A_ERROR_CODE,
  A2AError,
  ERROR_INFO_TYPE,
  TaskNotFoundError,
  toJsonRpcError,
} from '@a2a-js/sdk/errors';
import { problemOf, retryAfterMsOf } from '../../http/problems.js';
import type { Deputy } from '../deputy.js';
import { rpcCodeOf } from '../rpc-code.js';

/** These keep their HTTP status, on which clients and proxies act. */
const KEPT_STATUSES = new Set([403, 413, 429, 503]);

/** A request that is no JSON-RPC, or names no method of A2A's. */
export class BadEnvelope extends Error {
  constructor(
    readonly code: number,
    message: string,
  ) {
    super(message);
  }
}

export interface RpcFailure {
  error: { code: number; message: string; data?: unknown };
  /** For the metrics. */
  outcome: string;
  status?: number | undefined;
  retryAfterMs?: number | undefined;
}

export function failureOf(deputy: Deputy, error: unknown): RpcFailure {
  if (error instanceof BadEnvelope)
    return { error: { code: error.code, message: error.message }, outcome: 'invalid-request' };
  if (error instanceof A2AError)
    return { error: toJsonRpcError(error), outcome: error.reason.toLowerCase().replaceAll('_', '-') };
  const refusal = deputy.refusalOf(error);
  const { code: outcome, message } = refusal;
  if (outcome === 'not-found') return { error: toJsonRpcError(new TaskNotFoundError(message)), outcome };
  const { status } = problemOf(refusal);
  const info = {
    '@type': ERROR_INFO_TYPE,
    reason: outcome.toUpperCase().replaceAll('-', '_'),
    domain: 'muster',
  };
  return {
    error: {
      code: status === 415 ? A2A_ERROR_CODE.CONTENT_TYPE_NOT_SUPPORTED : rpcCodeOf(refusal),
      message,
      data: [info],
    },
    outcome,
    status: KEPT_STATUSES.has(status) ? status : undefined,
    retryAfterMs: retryAfterMsOf(refusal),
  };
}
