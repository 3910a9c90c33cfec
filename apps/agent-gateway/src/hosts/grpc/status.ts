import { type ServiceError, status } from '@grpc/grpc-js';
import { TaskError, type TaskErrorOptions } from '#contracts';
import type { Variables } from '../variables.js';

/** The same call would get any other status again. */
const RETRYABLE = new Set([
  status.CANCELLED,
  status.UNKNOWN,
  status.DEADLINE_EXCEEDED,
  status.RESOURCE_EXHAUSTED,
  status.ABORTED,
  status.INTERNAL,
  status.UNAVAILABLE,
]);

/** gRPC's own trailer for "come back after this long". A negative value says not to. */
const PUSHBACK = 'grpc-retry-pushback-ms';
const DEFAULT_PUSHBACK_MS = 1000;

/** A message that is too large has the status of a spent quota. Only the libraries' words tell them apart. */
const TOO_LARGE = /\bmessage\b.{0,60}\b(?:larger than|exceeds (?:the )?maximum)/i;

/** The client library ends a failure to connect with this label, even when it has nothing to put after it. */
const EMPTY_NOTE = / Resolution note: $/;

export function failureOf(error: ServiceError, variables: Variables): TaskError {
  const name = (status[error.code] as string | undefined) ?? 'UNKNOWN';
  const details = error.details ? `: ${variables.hide(error.details.replace(EMPTY_NOTE, ''))}` : '.';
  const code = `grpc-${name.toLowerCase().replaceAll('_', '-')}`;
  return new TaskError(`The gRPC call ended with ${name}${details}`, { code, ...consequenceOf(error) });
}

function consequenceOf({ code, details, metadata }: ServiceError): TaskErrorOptions {
  const isExhausted = code === status.RESOURCE_EXHAUSTED;
  if (isExhausted && TOO_LARGE.test(details)) return { code: 'payload-too-large', retryable: false };
  if (code === status.DEADLINE_EXCEEDED) return { code: 'timeout' };
  const pushbackMs = Number.parseInt(String(metadata.get(PUSHBACK)[0]), 10);
  if (pushbackMs < 0 || (code in status && !RETRYABLE.has(code))) return { retryable: false };
  if (pushbackMs >= 0) return { retryAfterMs: pushbackMs, holdGate: isExhausted };
  return isExhausted ? { retryAfterMs: DEFAULT_PUSHBACK_MS, holdGate: true } : {};
}
