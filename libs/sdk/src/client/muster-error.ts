import { isObject, type RefusalDetails } from '#contracts';

/** A call that Muster refused, or that got no answer. */
export class MusterError extends Error {
  override readonly name = 'MusterError';

  constructor(
    /** The problem document's code, `unreachable` if no answer came, or `bad-answer` if it wasn't Muster's. */
    readonly code: string,
    message: string,
    /** The HTTP status. Undefined if there was none. */
    readonly status?: number,
    readonly details: RefusalDetails = {},
    options?: ErrorOptions,
  ) {
    super(message, options);
  }

  /** Whether the server or the way to it is down, so that the same call may work in a moment. */
  get isOutage(): boolean {
    return this.code === 'unreachable' || [502, 503, 504].includes(this.status ?? 0);
  }
}

export interface Answer {
  status: number;
  retryAfter: string | undefined;
  text: string;
}

export function bodyOf(url: string, { status, text }: Answer): unknown {
  try {
    return text === '' && status === 204 ? undefined : JSON.parse(text);
  } catch {
    throw badAnswer(url, status);
  }
}

/** Throws the error that a problem document stands for. */
export function throwProblem(url: string, answer: Answer): never {
  const retryAfterMs = /^\d+$/.test(answer.retryAfter ?? '') ? Number(answer.retryAfter) * 1000 : undefined;
  throw errorFor(url, bodyOf(url, answer), answer.status, retryAfterMs);
}

export function errorFor(
  url: string,
  problem: unknown,
  httpStatus: number,
  retryAfterMs: number | undefined,
): MusterError {
  if (!isObject(problem) || typeof problem.code !== 'string' || typeof problem.detail !== 'string') {
    return badAnswer(url, httpStatus);
  }
  const { type, title, status, code, detail, ...details } = problem;
  if (retryAfterMs !== undefined) details.retryAfterMs ??= retryAfterMs;
  return new MusterError(code, detail, httpStatus, details);
}

export function badAnswer(url: string, status: number): MusterError {
  const message = `The answer from ${url}, with the status ${status}, is not a Muster coordinator's.`;
  return new MusterError('bad-answer', message, status);
}

const CAUSES: Record<string, string> = {
  ECONNREFUSED: 'nothing is listening there',
  ECONNRESET: 'the connection was cut',
  EPIPE: 'the connection was cut',
  ENOTFOUND: 'there is no such host',
  EPROTO: 'it does not speak TLS',
};

export function unreachable(url: string, cause: NodeJS.ErrnoException): MusterError {
  const message = `Can't reach Muster at ${url}: ${CAUSES[cause.code ?? ''] ?? cause.message}.`;
  return new MusterError('unreachable', message, undefined, {}, { cause });
}
