import { ERROR_STATUS, type ErrorCode } from '#contracts';

/** Typed so that the compiler asks for each new code. */
const WORK_CODES: Record<Exclude<ErrorCode, keyof typeof ERROR_STATUS>, true> = {
  'agent-error': true,
  'boundary-tripped': true,
  'breaker-open': true,
  canceled: true,
  'contract-breach': true,
  deadlock: true,
  drift: true,
  'expression-error': true,
  frozen: true,
  'hash-mismatch': true,
  impossible: true,
  interrupted: true,
  'invalid-output': true,
  'invalid-reply': true,
  'lease-lapsed': true,
  'no-consensus': true,
  'not-allowed': true,
  'over-budget': true,
  quarantined: true,
  restored: true,
  'result-expired': true,
  'review-rejected': true,
  'round-limit': true,
  'stale-attempt': true,
  timeout: true,
  'too-few-successes': true,
  'ttl-expired': true,
  undeliverable: true,
  'unknown-attempt': true,
  'verification-failed': true,
  vetoed: true,
  'wrong-build': true,
};

const OWN_CODES = new Set(Object.keys({ ...ERROR_STATUS, ...WORK_CODES }));

/** A code that an agent chose is free text, which no label may hold. */
export const codeLabel = (code: string): string => (OWN_CODES.has(code) ? code : 'agent-error');
