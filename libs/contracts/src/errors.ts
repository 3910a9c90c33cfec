/** Every code that Muster itself gives, with the HTTP status that it has as the refusal of a request. */
export const ERROR_STATUS = {
  'malformed-json': 400,
  'malformed-yaml': 400,
  'invalid-request': 400,
  'invalid-definition': 400,
  'invalid-input': 400,
  'payload-too-deep': 400,
  'unsafe-number': 400,
  'reason-required': 400,
  'incomplete-brief': 400,
  unauthorized: 401,
  forbidden: 403,
  'not-found': 404,
  'unknown-agent': 404,
  'unknown-workflow': 404,
  'idempotency-conflict': 409,
  'name-taken': 409,
  'run-closed': 409,
  'review-closed': 409,
  'deviation-closed': 409,
  'not-running': 409,
  'not-frozen': 409,
  'step-closed': 409,
  'comparison-required': 409,
  'consent-required': 409,
  'already-rewound': 409,
  'thread-busy': 409,
  'not-answerable': 409,
  'no-encryption-key': 409,
  'no-evidence': 409,
  'not-validated': 409,
  'target-changed': 409,
  'payload-too-large': 413,
  'unsupported-media-type': 415,
  'limit-exceeded': 422,
  'seal-broken': 422,
  'hop-limit': 422,
  'no-mailbox': 422,
  'mailbox-full': 429,
  'ceiling-reached': 429,
  internal: 500,
  unreadable: 500,
  unavailable: 503,
  'key-unavailable': 503,
  'archive-unavailable': 503,
  'embeddings-unavailable': 503,
} as const;

/** Codes that close a step or refuse a reply, and never answer a request. */
type WorkErrorCode =
  | 'agent-error'
  | 'boundary-tripped'
  | 'breaker-open'
  | 'canceled'
  | 'contract-breach'
  | 'deadlock'
  | 'drift'
  | 'expression-error'
  | 'frozen'
  | 'hash-mismatch'
  | 'impossible'
  | 'interrupted'
  | 'invalid-output'
  | 'invalid-reply'
  | 'lease-lapsed'
  | 'no-consensus'
  | 'not-allowed'
  | 'over-budget'
  | 'quarantined'
  | 'restored'
  | 'result-expired'
  | 'review-rejected'
  | 'round-limit'
  | 'stale-attempt'
  | 'timeout'
  | 'too-few-successes'
  | 'ttl-expired'
  | 'undeliverable'
  | 'unknown-attempt'
  | 'verification-failed'
  | 'vetoed'
  | 'wrong-build';

export type ErrorCode = keyof typeof ERROR_STATUS | WorkErrorCode;

/** Why something failed. The code is Muster's, or one that an agent chose. */
export interface Failure {
  code: string;
  message: string;
}

export const failure = (code: ErrorCode, message: string): Failure => ({ code, message });

/** One mistake in a definition file or a request. Lines and columns count from 1. */
export interface Mistake {
  message: string;
  path?: string;
  file?: string;
  line?: number;
  column?: number;
}

export interface RefusalDetails {
  errors?: Mistake[];
  retryAfterMs?: number;
  /** At a ceiling: the ids of the oldest open runs that count against it. */
  stalest?: string[];
  limit?: number;
  /** Of a suspend: the request at fault. */
  key?: string;
}

/** An expected "no". The engine returns one as a value; the edges throw it. */
export class Refusal extends Error {
  override readonly name = 'Refusal';

  constructor(
    readonly code: ErrorCode,
    message: string,
    readonly details: RefusalDetails = {},
  ) {
    super(message);
  }

  get failure(): Failure {
    return { code: this.code, message: this.message };
  }
}

export const messageOf = (error: unknown): string => (error instanceof Error ? error.message : String(error));

/** Gives a refusal that is thrown as a value. */
export function orRefusal<Value>(attempt: () => Value): Value | Refusal {
  try {
    return attempt();
  } catch (error) {
    if (error instanceof Refusal) return error;
    throw error;
  }
}
