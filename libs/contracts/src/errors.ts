import { ERROR_STATUS } from './request-errors.js';
import { WORK_ERRORS } from './work-errors.js';

export { ERROR_STATUS };

export type ErrorCode = keyof typeof ERROR_STATUS | keyof typeof WORK_ERRORS;

/** Every code that Muster itself gives. */
export const ERROR_CODES = Object.keys({ ...ERROR_STATUS, ...WORK_ERRORS }) as ErrorCode[];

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

/** For an outage of the broker or the store, which is worth another try soon. */
export const unavailable = (reason: string): Refusal =>
  new Refusal('unavailable', reason, { retryAfterMs: 1000 });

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
