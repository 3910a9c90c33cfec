import type { Clock, Random } from '#clock';
import type * as api from '#contracts';
import { isClosedState, type Json, type Page, type PageQuery } from '#contracts';
import type { Agent } from '../define-agent.js';
import { KeyMaker } from './key-maker.js';
import { OUTPUT_WAIT, outputOf } from './outputs.js';
import { route, runRoute, withQuery } from './paths.js';
import { Routes, type SendOptions } from './routes.js';
import { RunBatcher } from './run-batcher.js';
import { type Feed, follow, type FollowOptions } from './server-events.js';
import { checkHeader, type Transport } from './transport.js';

export interface RunOptions {
  /** Holds the answer until the run is closed or needs a person, for at most this long: `30s`, up to `5m`. */
  wait?: string;
  /** Gives up on the answer. The run goes on. A call with a signal shares its request with no other. */
  signal?: AbortSignal;
}

export interface StartOptions extends RunOptions {
  /** A repeat with this key gives the first run, and starts no other. At most 255 characters. */
  idempotencyKey?: string;
  traceparent?: string;
}

export type CallOptions = Omit<StartOptions, 'wait'>;

/** Starting, reading, following and steering runs. These are the client's own methods, and in no group. */
export abstract class RunRoutes extends Routes {
  private readonly keys: KeyMaker;
  private readonly batcher: RunBatcher;

  constructor(
    transport: Transport,
    private readonly clock: Clock,
    private readonly random: Random,
  ) {
    super(transport);
    this.keys = new KeyMaker(clock, random);
    this.batcher = new RunBatcher(transport, clock);
  }

  /** Resolves once the run is on disk, or with `wait`, as `run` does. */
  async start(request: api.StartRequest, options: StartOptions = {}): Promise<api.RunView> {
    const { wait, signal, idempotencyKey = this.newKey(), traceparent } = options;
    const headers = { 'Idempotency-Key': idempotencyKey, traceparent };
    for (const [name, value] of Object.entries(headers)) checkHeader(name, value);
    const body = JSON.stringify(request);
    const extras = JSON.stringify({ idempotencyKey, traceparent }).slice(1, -1);
    const line = `{${extras}${extras && ','}"start":${body}}`;
    const isRepeatable = idempotencyKey !== undefined;
    return this.batcher.send(
      { method: 'POST', path: '/v1/runs', headers, body, isRepeatable, signal },
      line,
      wait,
    );
  }

  /** With `wait`, the run may still be open: the time was up, or it needs a person. */
  async run(id: string, { wait, signal }: RunOptions = {}): Promise<api.RunView> {
    const call = { method: 'GET', path: runRoute(id), isRepeatable: true, signal } as const;
    return this.batcher.send(call, JSON.stringify({ run: id }), wait);
  }

  /** Starts a run and gives its output, as `output` does. An agent that `defineAgent` made brings its types. */
  call<Input, Output>(
    agent: Agent<Input, Output>,
    input: NoInfer<Input>,
    options?: CallOptions,
  ): Promise<Awaited<Output>>;
  call<Output = Json>(request: api.StartRequest, options?: CallOptions): Promise<Output>;
  async call(target: Agent | api.StartRequest, second?: unknown, third?: CallOptions): Promise<unknown> {
    if ('run' in target) return this.call({ agent: target.name, input: second as Json }, third);
    const options = second as CallOptions | undefined;
    return this.outputOf(await this.start(target, { ...options, wait: OUTPUT_WAIT }), options?.signal);
  }

  /** Waits for as long as the run is open, reviews included. Throws a `RunError` unless it completes. */
  async output<Output = Json>(id: string, { signal }: Pick<RunOptions, 'signal'> = {}): Promise<Output> {
    return this.outputOf(await this.run(id, { wait: OUTPUT_WAIT, signal }), signal) as Promise<Output>;
  }

  /** Newest first. */
  async runs(query?: api.RunFilter & PageQuery): Promise<Page<api.RunSummary>> {
    return this.get('/v1/runs', query);
  }

  /** The open runs, oldest first, with what each waits for. */
  async staleRuns(query?: api.RunFilter & PageQuery): Promise<Page<api.StaleRun>> {
    return this.get('/v1/runs/stale', query);
  }

  /** Checks the trace against its hash chain, and against a head that it is known to have had. */
  async verify(id: string, query?: { head?: string }): Promise<api.TraceVerdict> {
    return this.get(`${runRoute(id)}/verify`, query);
  }

  async tasks(id: string, query?: PageQuery): Promise<Page<api.TaskView>> {
    return this.get(`${runRoute(id)}/tasks`, query);
  }

  async events(id: string, query?: PageQuery & api.TraceReading): Promise<Page<api.TracedEvent>> {
    return this.get(`${runRoute(id)}/events`, query);
  }

  /** The trace as it grows, until the run closes. It resumes after a dropped connection, and misses nothing. */
  followEvents(
    id: string,
    { heldOut, ...options }: FollowOptions & api.TraceReading = {},
  ): AsyncGenerator<api.TracedEvent, void> {
    const isClosing = ({ type }: api.TracedEvent): boolean => type === 'run-closed';
    return follow({ ...this.feed(id, withQuery('events', { heldOut })), isClosing }, options);
  }

  /** What agents report, until the run closes. It resumes as far as the run still keeps the reports. */
  followProgress(id: string, options: FollowOptions = {}): AsyncGenerator<api.ProgressView, void> {
    return follow<api.ProgressView>(this.feed(id, 'stream'), options);
  }

  /** Lets a web page follow this run's progress, and no other's. `ttl` is 15 minutes by default, and an hour at most. */
  async streamToken(id: string, options: { ttl?: string } = {}): Promise<api.StreamToken> {
    return this.post(`${runRoute(id)}/stream-token`, options);
  }

  /** A run that is closed already stays as it is. */
  async cancel(id: string, reason?: string): Promise<api.RunView> {
    return this.postRepeatable(`${runRoute(id)}/cancel`, { reason });
  }

  /** Stops the tasks under `step`, or all of the run's, to go on with new instructions. */
  async interrupt(id: string, request: api.InterruptRequest): Promise<api.RunView> {
    return this.post(`${runRoute(id)}/interrupt`, request);
  }

  /** Cancels up to 1,000 open runs that match. With no filter, every open run matches. */
  async cancelMatching(request: api.BulkCancelRequest): Promise<Page<api.RunSummary>> {
    return this.post('/v1/runs/cancel', request);
  }

  /** It is kept if it comes before the wait. */
  async signal(
    id: string,
    name: string,
    body: Json = null,
    { idempotencyKey = this.newKey() }: SendOptions = {},
  ): Promise<api.RunView> {
    return this.post(runRoute(id) + route`/signals/${name}`, body, { idempotencyKey });
  }

  /** Cuts its connections. End its streams first, or they resume. A process can exit without it. */
  close(): void {
    this.batcher.flush();
    this.transport.close();
  }

  private newKey(): string | undefined {
    return this.transport.retries.max > 0 ? this.keys.next() : undefined;
  }

  private outputOf(run: api.RunView, signal: AbortSignal | undefined): Promise<unknown> {
    return outputOf(run, (id) => this.run(id, { wait: OUTPUT_WAIT, signal }), this.clock, signal);
  }

  private feed(id: string, name: string): Feed<unknown> {
    const { transport, clock, random } = this;
    const isRunClosed = async (): Promise<boolean> => isClosedState((await this.run(id)).state);
    return { transport, clock, random, path: `${runRoute(id)}/${name}`, isRunClosed };
  }
}
