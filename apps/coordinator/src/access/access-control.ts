import type { NestFastifyApplication } from '@nestjs/platform-fastify';
import type { FastifyReply, FastifyRequest } from 'fastify';
import type { Registry } from 'prom-client';
import type { Clock } from '#clock';
import { Denied, type Identity, Refusal } from '#contracts';
import type { Coordinator } from '#control';
import { BearerGuard, type Identifier } from '../http/bearer-guard.js';
import { namespaceOf, reasonOf } from '../http/headers.js';
import { type DenialCounter, denialCounter } from '../metrics/http-metrics.js';
import { Caller } from './caller.js';
import { OpenRequests } from './open-requests.js';
import { Recorder } from './recorder.js';
import { routeOf, runIn, streamTokenIn, targetOf } from './request-parts.js';
import { denialOfFlags, denialOfLimits, denialOfReach, denialOfRole, needsOwnRun } from './requirements.js';
import { isOpen, routeName, ruleOf } from './route-rules.js';

export interface AccessOptions {
  coordinator: Coordinator;
  /** The bootstrap admin's. */
  token: string;
  jwts: Identifier | undefined;
  clock: Clock;
  registry: Registry;
}

/** Holds every request to its route's rule, before any of its body is read. */
export class AccessControl {
  private readonly coordinator: Coordinator;
  private readonly guard: BearerGuard;
  private readonly open: OpenRequests;
  private readonly denials: DenialCounter;

  constructor({ coordinator, token, jwts, clock, registry }: AccessOptions) {
    this.coordinator = coordinator;
    this.guard = new BearerGuard(token, coordinator.access.tokens, jwts);
    this.open = new OpenRequests(coordinator.access.tokens, clock);
    this.denials = denialCounter(registry);
  }

  /** From here on, adding a route that has no rule throws. */
  attach(app: NestFastifyApplication): void {
    const fastify = app.getHttpAdapter().getInstance();
    fastify.decorateRequest('caller', null);
    fastify.addHook('onRoute', ({ method, url }) => {
      for (const one of [method].flat()) ruleOf(routeName(one, url));
    });
    app.useGlobalInterceptors(new Recorder(this.coordinator));
  }

  /** Gives the request its caller, or rejects with a refusal. */
  async admit(request: FastifyRequest, reply: FastifyReply, route = routeOf(request)): Promise<void> {
    if (isOpen(route)) return;
    const streamToken = streamTokenIn(request);
    const identifying =
      streamToken === undefined
        ? this.guard.identify(request.headers.authorization)
        : this.coordinator.access.streamTokens.identify(streamToken, runIn(request) ?? '');
    const identity = await identifying.catch((error: unknown) => {
      this.note(error, request);
      throw error;
    });
    if (route === undefined) return;
    const namespace = streamToken === undefined ? namespaceOf(request.raw) : (identity.namespaces[0] ?? '');
    const noteDenial = (error: unknown): void => this.note(error, request, { identity, namespace });
    const caller = new Caller(this.coordinator, {
      identity,
      namespace,
      reason: reasonOf(request.raw),
      noteDenial,
    });
    await check(caller, request, route).catch((error: unknown) => {
      noteDenial(error);
      throw error;
    });
    request.setDecorator('caller', caller);
    this.open.watch(reply.raw, identity);
  }

  private note(
    error: unknown,
    request: FastifyRequest,
    known?: { identity: Identity; namespace: string },
  ): void {
    const isPolicy = error instanceof Refusal && error.code === 'forbidden';
    const cause = error instanceof Denied ? error.because : isPolicy ? 'policy' : undefined;
    if (!cause) return;
    this.denials.inc({ cause });
    const { identity, namespace } = known ?? {};
    const denial = {
      action: routeOf(request) ?? 'unmatched',
      cause,
      by: identity?.name,
      tokenId: identity?.tokenId,
      namespace,
      target: identity && targetOf(request),
      details: { from: request.ip },
    };
    // A namespace's record must not name a caller from outside it.
    this.coordinator.access.denials.add(denial, cause === 'namespace' ? undefined : namespace);
  }
}

async function check(caller: Caller, request: FastifyRequest, route: string): Promise<void> {
  const { identity, namespace } = caller;
  const rule = ruleOf(route);
  const run = needsOwnRun(identity, rule) ? runIn(request) : undefined;
  const denial =
    denialOfReach(identity, rule, namespace) ??
    (run === undefined ? denialOfRole(identity, rule, route) : undefined) ??
    denialOfFlags(identity, rule, request.query as Record<string, unknown>) ??
    denialOfLimits(identity, rule, route);
  if (denial) throw denial;
  if (run !== undefined && rule.own) await caller.checkOwns(run, rule.own);
}
