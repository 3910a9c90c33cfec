import type { IncomingMessage, ServerResponse } from 'node:http';
import type { NestFastifyApplication } from '@nestjs/platform-fastify';
import type { Registry } from 'prom-client';
import { type Clock, sleep } from '#clock';
import type { Limits, Logger, Refusal } from '#contracts';
import type { Coordinator } from '#control';
import type { AccessControl } from '../access/access-control.js';
import { type AnswerCounter, answerCounter } from '../metrics/http-metrics.js';
import { BodyReader } from './body-reader.js';
import { asksForConsole, ConsoleFiles } from './console-files.js';
import { Holds, MAX_OPEN_STREAMS, MAX_OPEN_TRANSFERS, MAX_OPEN_WAITS, stopping } from './holds.js';
import { answerPreflight, isFromPage, shareWithOrigin } from './page-access.js';
import { pathOf, ProblemFilter, refusalToShow, sendProblem } from './problems.js';
import { checkUrl, refuseClient } from './unroutable.js';

const OPEN_ROUTES = new Set<string | undefined>(['/healthz', '/readyz', '/metrics']);
/** How long requests under way may take once the service is stopping. */
const DRAIN_LIMIT_MS = 5000;

export interface EdgeOptions {
  coordinator: Coordinator;
  access: AccessControl;
  limits: Limits;
  clock: Clock;
  logger: Logger;
  registry: Registry;
  corsOrigins?: string[] | undefined;
}

/** What every request passes on its way to a controller, and what the requests share. */
export class Edge {
  readonly bodies = new BodyReader();
  readonly waits = new Holds('wait', MAX_OPEN_WAITS);
  readonly streams = new Holds('stream', MAX_OPEN_STREAMS);
  readonly transfers = new Holds('transfer', MAX_OPEN_TRANSFERS);
  private readonly console = new ConsoleFiles();
  private readonly countAnswer: AnswerCounter;
  private underWay = 0;
  /** Set once the service is stopping, and aborted when no request is left. */
  private draining: AbortController | undefined;

  constructor(readonly options: EdgeOptions) {
    this.countAnswer = answerCounter(options.registry, [this.waits, this.streams, this.transfers]);
  }

  attach(app: NestFastifyApplication): void {
    const fastify = app.getHttpAdapter().getInstance();
    const { access, logger, corsOrigins = [] } = this.options;
    app.useGlobalFilters(new ProblemFilter(logger));
    access.attach(app);
    fastify.decorateRequest<Edge>('edge', { getter: () => this });
    // A hook rather than a Nest guard, so that it also covers routes that don't exist.
    fastify.addHook('onRequest', (request, reply, proceed) => {
      const route = request.routeOptions.url;
      const refuse = (error: unknown): void =>
        sendProblem(reply.hijack().raw, refusalToShow(error, request, logger));
      if (OPEN_ROUTES.has(route)) proceed();
      else {
        this.track(reply.raw, route);
        access.admit(request, reply).then(() => proceed(), refuse);
      }
    });
    // Each route reads its own body, by its own limit.
    fastify.removeAllContentTypeParsers();
    fastify.addContentTypeParser('*', (_request, _body, done) => done(null));
    // Fastify answers some requests before any hook runs, and not with problem documents.
    fastify.server.removeAllListeners('clientError').on('clientError', refuseClient);
    fastify.server.removeAllListeners('request').on('request', (request: IncomingMessage, response) => {
      const isPage = isFromPage(request);
      const refusal =
        (isPage ? shareWithOrigin(response, corsOrigins) : undefined) ?? this.screen(request, response);
      if (refusal) {
        this.track(response, undefined);
        sendProblem(response, refusal);
      } else if (isPage && request.method === 'OPTIONS') answerPreflight(response);
      else if (asksForConsole(request)) void this.console.send(request, response);
      else fastify.routing(request, response);
    });
  }

  /** Refuses new requests, ends waits and streams, and gives the rest a little time to be answered. */
  async drain(graceMs: number): Promise<void> {
    this.draining = new AbortController();
    this.waits.endAll();
    this.streams.endAll();
    if (this.underWay > 0)
      await sleep(this.options.clock, Math.min(graceMs, DRAIN_LIMIT_MS), this.draining.signal);
    this.transfers.endAll();
  }

  private screen(request: IncomingMessage, response: ServerResponse): Refusal | undefined {
    if (!this.draining || OPEN_ROUTES.has(pathOf(request.url ?? ''))) return checkUrl(request);
    response.setHeader('connection', 'close');
    return stopping();
  }

  private track(response: ServerResponse, route: string | undefined): void {
    const { clock } = this.options;
    const beganAt = clock.now();
    this.underWay += 1;
    if (!response.socket) closeWithConnection(response);
    response.once('close', () => {
      this.countAnswer(route, response, clock.now() - beganAt);
      if (--this.underWay === 0) this.draining?.abort();
    });
  }
}

/** Node never tells a pipelined response that its connection closed before its turn, so its place would leak. */
function closeWithConnection(response: ServerResponse): void {
  const { socket } = response.req;
  const close = (): void => void response.destroy().emit('close');
  socket.setMaxListeners(0).once('close', close);
  response.once('socket', () => socket.off('close', close));
}
