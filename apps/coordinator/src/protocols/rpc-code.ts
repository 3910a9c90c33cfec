import type { Refusal } from '#contracts';
import { problemOf } from '../http/problems.js';

const PARSE_ERROR = -32700;
const INVALID_PARAMS = -32602;
const INTERNAL_ERROR = -32603;
/** For an error that the server defines, such as a denial or a ceiling. */
const SERVER_ERROR = -32000;

/** JSON-RPC's nearest code. */
export function rpcCodeOf(refusal: Refusal): number {
  const { status } = problemOf(refusal);
  if (refusal.code === 'malformed-json') return PARSE_ERROR;
  if (status >= 500) return INTERNAL_ERROR;
  return status === 400 || status === 404 ? INVALID_PARAMS : SERVER_ERROR;
}
