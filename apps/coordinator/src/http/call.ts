import { createParamDecorator, type ExecutionContext } from '@nestjs/common';
import type { FastifyReply, FastifyRequest } from 'fastify';
import {
  BATCH_BYTES,
  CLOSING_SEQ,
  type Json,
  MAX_BATCH_ITEMS,
  type Shape,
  type TraceContext,
  traceContextIn,
} from '#contracts';
import type { Operations } from '#control';
import type { Source } from '#definitions';
import type { Caller } from '../access/caller.js';
import { callerOf } from '../access/request-parts.js';
import { jsonIn, linesIn, sourcesIn } from './body-formats.js';
import { checked } from './checks.js';
import type { Edge } from './edge.js';
import { type Batches, sendEvents } from './event-stream.js';
import { idempotencyKeyOf, lastEventIdOf } from './headers.js';
import { LineStream } from './line-stream.js';
import { isFromPage } from './page-access.js';
import { problemOf, refusalToShow, retryAfterMsOf } from './problems.js';
import { checkQuery } from './queries.js';

/** Undefined when there is no body. It can be asked again, as the record of an action and its route both do. */
export async function jsonOf(request: FastifyRequest): Promise<Json | undefined> {
  const { raw } = request;
  if (!raw.readableEnded) {
    const { bodies, options } = request.getDecorator<Edge>('edge');
    const cargo = { name: 'a payload', maxBytes: options.limits.maxPayloadBytes };
    request.body = jsonIn(await bodies.read(raw, cargo), raw.headers);
  }
  return request.body as Json | undefined;
}

/** One request as a controller sees it. Whatever it gives has been checked; what is wrong is thrown as a refusal. */
export class Call<Query = unknown> {
  readonly caller: Caller;
  /** The caller's name. */
  readonly actor: string;
  /** What can be asked of the request's namespace. */
  readonly namespace: Operations;
  private readonly edge: Edge;

  constructor(
    private readonly request: FastifyRequest,
    private readonly reply: FastifyReply,
    readonly query: Query,
  ) {
    this.edge = request.getDecorator<Edge>('edge');
    this.caller = callerOf(request);
    this.actor = this.caller.identity.name;
    this.namespace = this.edge.options.coordinator.in(this.caller.namespace);
  }

  get idempotencyKey(): string | undefined {
    return idempotencyKeyOf(this.request.raw);
  }

  get trace(): TraceContext | undefined {
    return traceContextIn(this.request.headers.traceparent);
  }

  get wantsEventStream(): boolean {
    return /\btext\/event-stream\b/i.test(this.request.headers.accept ?? '');
  }

  /** Undefined when there is no body. */
  json(): Promise<Json | undefined> {
    return jsonOf(this.request);
  }

  async body<Body extends object>(shape: Shape<Body>): Promise<Body> {
    return checked(shape, await this.json(), 'The request');
  }

  async sources(): Promise<Source[]> {
    const { raw } = this.request;
    const cargo = { name: 'definitions', maxBytes: this.edge.options.limits.maxDefinitionBytes };
    return sourcesIn(await this.edge.bodies.read(raw, cargo), raw.headers);
  }

  /** The items of a batch, still unparsed, so that one bad line spoils no other. */
  async lines(): Promise<string[]> {
    const { raw } = this.request;
    const cargo = {
      name: 'a batch',
      maxBytes: Math.max(BATCH_BYTES, this.edge.options.limits.maxPayloadBytes),
    };
    return linesIn(await this.edge.bodies.read(raw, cargo), raw.headers, MAX_BATCH_ITEMS);
  }

  /**
   * Answers each item of a batch with a line, in the order in which they settle. It keeps nothing of an
   * answer that is written, so that a slow run doesn't hold the answers and the places of a whole batch.
   */
  answerEach(items: string[], answer: (item: string) => Promise<object>): Promise<void> {
    const { options, waits } = this.edge;
    const { raw } = this.reply.hijack();
    const lines = new LineStream(raw, options.clock);
    const settle = (index: number, outcome: object): void => {
      waits.free(raw, 1);
      lines.add({ index, ...outcome });
    };
    const refuse = (index: number, error: unknown): void => {
      this.caller.noteDenial(error);
      const refusal = refusalToShow(error, this.request, options.logger);
      settle(index, { problem: problemOf(refusal), retryAfterMs: retryAfterMsOf(refusal) });
    };
    const sent = lines.send(items.length);
    items.forEach((item, index) => {
      answer(item).then(
        (outcome) => settle(index, outcome),
        (error: unknown) => refuse(index, error),
      );
    });
    return sent;
  }

  setStatus(status: number): void {
    this.reply.status(status);
  }

  setHeader(name: string, value: string): void {
    this.reply.header(name, value);
  }

  /** Gives the lines as the text of a CSV answer. */
  csv(lines: string[]): string {
    this.setHeader('content-type', 'text/csv; charset=utf-8');
    return `${lines.join('\r\n')}\r\n`;
  }

  /** Takes places among the open waits. The signal aborts if the client leaves or the service stops. */
  beginWait(runs = 1): AbortSignal {
    return this.edge.waits.take(this.reply.raw, runs);
  }

  /** Answers with server-sent events. A client that resumes sends its first URL again, so its header wins. */
  stream(
    after: string | undefined,
    follow: (afterSeq: number, signal: AbortSignal) => Batches,
  ): Promise<void> {
    const afterSeq = Number(lastEventIdOf(this.request.raw) ?? after ?? 0);
    const { raw } = this.reply.hijack();
    // It is what makes an `EventSource` stop coming back.
    if (afterSeq === CLOSING_SEQ && isFromPage(raw.req))
      return Promise.resolve(void raw.writeHead(204).end());
    const signal = this.edge.streams.take(raw);
    return sendEvents(raw, follow(afterSeq, signal), this.edge.options.clock, signal);
  }
}

/** Gives a route its `Call`, with a query of this shape. With no shape, it takes no query parameters. */
export const Checked = createParamDecorator<Shape<object> | undefined, Call>(
  (shape, context: ExecutionContext) => {
    const [request, reply] = context.getArgs<[FastifyRequest, FastifyReply]>();
    return new Call(request, reply, checkQuery(shape, request.query as Record<string, unknown>));
  },
);
