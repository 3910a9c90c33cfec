import { type ServerResponse, STATUS_CODES } from 'node:http';
import { type ArgumentsHost, Catch, type ExceptionFilter, HttpException } from '@nestjs/common';
import type { FastifyReply, FastifyRequest } from 'fastify';
import { ERROR_STATUS, type Logger, type Problem, quoted, Refusal } from '#contracts';
import { askToComeBack, isFromPage } from './page-access.js';

export const PROBLEM_TYPE = 'application/problem+json; charset=utf-8';
const DEFAULT_RETRY_AFTER_MS = 1000;

const STATUSES: Partial<Record<string, number>> = ERROR_STATUS;

/** A code that closes a step, should one ever answer a request, tells of a conflict with the run's state. */
const statusOf = ({ code }: Refusal): number => STATUSES[code] ?? 409;

export function problemOf(refusal: Refusal, status = statusOf(refusal)): Problem {
  const { errors, stalest, limit } = refusal.details;
  const title = STATUS_CODES[status] ?? 'Error';
  return {
    type: 'about:blank',
    title,
    status,
    code: refusal.code,
    detail: refusal.message,
    errors,
    stalest,
    limit,
  };
}

/** For a refusal that may pass by itself. */
export function retryAfterMsOf(refusal: Refusal): number | undefined {
  const status = statusOf(refusal);
  return status === 429 || status === 503
    ? (refusal.details.retryAfterMs ?? DEFAULT_RETRY_AFTER_MS)
    : undefined;
}

export function setRetryAfter(response: ServerResponse, delayMs: number | undefined): void {
  if (delayMs !== undefined) response.setHeader('retry-after', Math.max(1, Math.ceil(delayMs / 1000)));
}

export function sendProblem(response: ServerResponse, refusal: Refusal): void {
  const problem = problemOf(refusal);
  const retryAfterMs = retryAfterMsOf(refusal);
  if (retryAfterMs !== undefined && isFromPage(response.req)) {
    askToComeBack(response);
    return;
  }
  if (problem.status === 401) response.setHeader('www-authenticate', 'Bearer realm="muster"');
  setRetryAfter(response, retryAfterMs);
  response.statusCode = problem.status;
  response.setHeader('content-type', PROBLEM_TYPE).end(JSON.stringify(problem));
}

export const pathOf = (url: string): string => url.split('?', 1)[0] ?? '';

export function noSuchRoute(method: string, url: string): Refusal {
  const path = pathOf(url);
  const hint = /^\/(v1|a2a|mcp)\b/.test(path) ? '' : " The API's paths begin with /v1.";
  return new Refusal('not-found', `There is no route ${method} ${quoted(path)}.${hint}`);
}

/** Answers whatever a route, Nest or Fastify throws with a problem document. */
@Catch()
export class ProblemFilter implements ExceptionFilter {
  constructor(private readonly logger: Logger) {}

  catch(error: unknown, host: ArgumentsHost): void {
    const request = host.switchToHttp().getRequest<FastifyRequest>();
    const reply = host.switchToHttp().getResponse<FastifyReply>().hijack();
    const refusal = refusalToShow(error, request, this.logger);
    // A stream that has begun can only be broken off, so that it isn't taken for whole.
    if (reply.raw.headersSent) reply.raw.destroy();
    else sendProblem(reply.raw, refusal);
  }
}

/** The cause of an error of Muster's own goes to the log, and not to the caller. */
export function refusalToShow(error: unknown, request: FastifyRequest, logger: Logger): Refusal {
  const refusal = refusalFor(error, request);
  if (refusal && statusOf(refusal) !== 500) return refusal;
  logger.error({ error, method: request.method, route: request.routeOptions.url }, 'A request failed.');
  return new Refusal(refusal?.code ?? 'internal', "The request failed. The coordinator's log has the cause.");
}

function refusalFor(error: unknown, { method, url, headers }: FastifyRequest): Refusal | undefined {
  if (error instanceof Refusal) return error;
  if (!(error instanceof HttpException) || error.getStatus() >= 500) return undefined;
  if (error.getStatus() === 404) return noSuchRoute(method, url);
  return error.getStatus() === 415
    ? new Refusal(
        'unsupported-media-type',
        `Content-Type ${quoted(headers['content-type'] ?? '')} is not a media type.`,
      )
    : new Refusal('invalid-request', error.message);
}
