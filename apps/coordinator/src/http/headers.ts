import { isUtf8 } from 'node:buffer';
import type { IncomingMessage } from 'node:http';
import { DEFAULT_NAMESPACE, didYouMean, MAX_MESSAGE_LENGTH, quoted, type Rule, rules } from '#contracts';
import { held, invalid, SEQ } from './checks.js';

const OWN_HEADERS = ['Muster-Namespace', 'Muster-Reason'];
const REASON = rules.label(MAX_MESSAGE_LENGTH);
const BEYOND_ASCII = /[\x80-\xff]/;

/** A misspelt header would send the request to the default namespace, so no other `Muster-` header passes. */
export function namespaceOf(request: IncomingMessage): string {
  for (const name in request.headers) {
    if (name.startsWith('muster-') && !OWN_HEADERS.some((own) => own.toLowerCase() === name)) {
      throw invalid(name, `${quoted(name)} is not a known header.${didYouMean(name, OWN_HEADERS)}`);
    }
  }
  return header(request, 'Muster-Namespace', rules.PLAIN_NAME) ?? DEFAULT_NAMESPACE;
}

export const reasonOf = (request: IncomingMessage): string | undefined =>
  header(request, 'Muster-Reason', REASON);

export const idempotencyKeyOf = (request: IncomingMessage): string | undefined =>
  header(request, 'Idempotency-Key', rules.KEY);

export const lastEventIdOf = (request: IncomingMessage): string | undefined =>
  request.headers['last-event-id'] === '' ? undefined : header(request, 'Last-Event-ID', SEQ);

function header(request: IncomingMessage, name: string, rule: Rule): string | undefined {
  const key = name.toLowerCase();
  const joined = request.headers[key];
  if (typeof joined !== 'string') return undefined;
  if (joined.includes(',') && request.headersDistinct[key]?.length !== 1) {
    throw invalid(name, `The header ${name} is given more than once.`);
  }
  const value = BEYOND_ASCII.test(joined) ? asUtf8(joined) : joined;
  return held(name, value, rule);
}

/** Node reads a header's bytes as Latin-1. */
function asUtf8(latin1: string): string {
  const bytes = Buffer.from(latin1, 'latin1');
  return isUtf8(bytes) ? bytes.toString() : latin1;
}
