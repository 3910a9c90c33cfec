import type { CallHandler, ExecutionContext, NestInterceptor } from '@nestjs/common';
import type { FastifyRequest } from 'fastify';
import { from, lastValueFrom, type Observable, tap } from 'rxjs';
import { type ActionDetails, isObject, type Json } from '#contracts';
import type { Coordinator } from '#control';
import { jsonOf } from '../http/call.js';
import { callerOf, routeOf, targetOf } from './request-parts.js';
import { needsOwnRun } from './requirements.js';
import { isOpen, type RouteRule, ruleOf } from './route-rules.js';

/** Records the routes whose rules name an action, and the denials that any route throws. */
export class Recorder implements NestInterceptor {
  constructor(private readonly coordinator: Coordinator) {}

  intercept(context: ExecutionContext, next: CallHandler<unknown>): Observable<unknown> {
    const request = context.switchToHttp().getRequest<FastifyRequest>();
    const route = routeOf(request);
    if (route === undefined || isOpen(route)) return next.handle();
    const { identity, noteDenial } = callerOf(request);
    const rule = ruleOf(route);
    // What a submitter does to its own run is in that run's trace, and is no operator's action.
    const action = needsOwnRun(identity, rule) ? undefined : rule.action;
    const answer = action
      ? from(this.record(request, { ...rule, action }, () => lastValueFrom(next.handle())))
      : next.handle();
    return answer.pipe(tap({ error: noteDenial }));
  }

  private async record(
    request: FastifyRequest,
    { action, fields, summarise, isFleetWide, isFleetAction }: RouteRule & { action: string },
    work: () => Promise<unknown>,
  ): Promise<unknown> {
    const { reason, ...details } = fields ? picked(await jsonOf(request), fields) : ({} as ActionDetails);
    const given = typeof reason === 'string' && reason.trim() !== '' ? reason : undefined;
    return callerOf(request).recorded({ action, target: targetOf(request), reason: given, details }, work, {
      log: (isFleetWide ?? isFleetAction) && this.coordinator.access.actions,
      summarise: summarise as ((answer: unknown) => ActionDetails) | undefined,
    });
  }
}

/** The body has not been checked yet, so anything but a plain value is left out. */
function picked(body: Json | undefined, fields: string[]): ActionDetails {
  const details: ActionDetails = {};
  for (const field of fields) {
    const value = isObject(body) ? body[field] : undefined;
    if (typeof value !== 'object') details[field] = value;
  }
  return details;
}
