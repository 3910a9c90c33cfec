import { once } from 'node:events';
import { type IncomingMessage, type OutgoingHttpHeaders, request } from 'node:http';
import { text } from 'node:stream/consumers';
import { startGateway } from '#agent-gateway';
import { silentLogger, TaskError } from '#contracts';
import { startCoordinator, type StartCoordinatorOptions } from '#coordinator';
import { defineAgent } from '#sdk';
import { type Environment, readSettings, type Service } from '#service';
import { startWatchdog } from '#watchdog';
import { type Answer, api, type HeaderValues, metric } from '../support/api.js';
import { eventually } from '../support/eventually.js';
import { freshFolder, freshRedis, freshVhost } from '../support/services.js';

export const TOKEN = 'a-token-for-the-api-specs';
export const NO_RUN = '0'.repeat(24);
export const YAML = { 'content-type': 'application/yaml' };

const AGENTS = [
  defineAgent({ name: 'echo', concurrency: 16, run: (input) => input }),
  defineAgent({ name: 'inflate', run: (length: number) => 'é'.repeat(length) }),
  defineAgent({
    name: 'chatty',
    run(_input, task) {
      task.progress({ said: 'two\nlines' });
      task.spend({ inputTokens: 7, outputTokens: 3, costUsd: 0.25 });
    },
  }),
  defineAgent({
    name: 'broken',
    run() {
      throw new TaskError('It broke.', { code: 'customer-4711-unknown' });
    },
  }),
];

/** Nothing serves `idle`, so its runs stay open. */
const DEFINITIONS = `
- { kind: Agent, name: echo, description: Gives back its input. }
- { kind: Agent, name: inflate }
- { kind: Agent, name: chatty }
- { kind: Agent, name: idle, ceiling: 500 }
- { kind: Agent, name: broken, breaker: { failures: 1, cooldown: 1h }, retry: { attempts: 1 } }
- { kind: Boundary, name: risky, agents: [broken] }
- kind: Workflow
  name: paused
  steps:
    first: { agent: chatty }
    pause: { wait: { signal: go }, needs: [first] }
    second: { agent: chatty, needs: [pause] }
  output: \${{ steps.pause.output }}
- kind: Workflow
  name: reviewed
  steps:
    check: { review: { actual: "\${{ input }}" } }
  output: \${{ steps.check.output }}
`;

export type Fleet = Awaited<ReturnType<typeof startFleet>>;

interface FleetOptions {
  agents?: Parameters<typeof startGateway>[0]['agents'];
  definitions?: string;
  settings?: Environment;
}

/** All three services in this process, on a Redis and a vhost of their own, by default with the agents above. */
export async function startFleet({
  agents = AGENTS,
  definitions = DEFINITIONS,
  settings = {},
}: FleetOptions = {}) {
  const [redis, vhost] = await Promise.all([freshRedis(), freshVhost()]);
  const env = {
    MUSTER_AMQP_URL: vhost.url,
    MUSTER_REDIS_URL: redis.url,
    MUSTER_TOKEN: TOKEN,
    MUSTER_PORT: '0',
    MUSTER_BLOB_STORE: await freshFolder(),
    ...settings,
  };
  const logger = silentLogger;
  const services: Service[] = [];

  async function reach(starting: Promise<Service>) {
    const service = await starting;
    services.push(service);
    const client = api(service.url, TOKEN);
    const ready = () =>
      eventually(async () => expect((await client.get('/readyz')).body).toMatchObject({ ok: true }));
    /** Resolves once so many waits or streams are open. */
    const holds = (kind: string, count: number) =>
      eventually(async () =>
        expect(metric(await client.metrics(), 'muster_http_held_requests', { kind })).toBe(count),
      );
    return { ...client, ready, holds, stop: service.stop };
  }
  const addCoordinator = (more: Environment = {}, options: Partial<StartCoordinatorOptions> = {}) =>
    reach(
      startCoordinator({ settings: readSettings('coordinator', { ...env, ...more }), logger, ...options }),
    );

  const coordinator = await addCoordinator();
  await coordinator.ready();
  await coordinator.apply(definitions);
  const watchdog = await reach(startWatchdog({ settings: readSettings('watchdog', env), logger }));
  const gateway = await reach(startGateway({ settings: readSettings('gateway', env), agents, logger }));
  await gateway.ready();

  return {
    coordinator,
    watchdog,
    gateway,
    addCoordinator,
    amqpUrl: vhost.url,
    redisUrl: redis.url,
    in: (namespace: string) => api(coordinator.url, TOKEN, { 'muster-namespace': namespace }),
    async stop() {
      for (const service of services.toReversed()) await service.stop();
      await redis.stop();
    },
  };
}

/** Checks the whole form of a problem document, and answers it. */
export function expectProblem(answer: Answer, status: number, code: string, detail: string | RegExp = '') {
  expect(answer.body).toMatchObject({ type: 'about:blank', title: expect.any(String), status, code });
  expect(answer.body.detail).toMatch(detail);
  expect(answer.status).toBe(status);
  expect(answer.headers.get('content-type')).toMatch(/^application\/problem\+json/);
  return answer.body;
}

/** Begins a request that fetch would not send as it stands. The caller writes its body, or leaves it out. */
export function rawRequest(url: string, method: string, path: string, headers: OutgoingHttpHeaders = {}) {
  const outgoing = request(url, {
    method,
    path,
    agent: false,
    headers: { authorization: `Bearer ${TOKEN}`, ...headers },
  });
  const answer = once(outgoing, 'response').then(async ([incoming]: IncomingMessage[]): Promise<Answer> => {
    const body = JSON.parse(await text(incoming!));
    return { status: incoming!.statusCode!, headers: new Headers(incoming!.headers as HeaderValues), body };
  });
  return { outgoing, answer };
}

/** Opens a stream of server-sent events, and gathers them as they come. */
export async function follow(url: string, headers: HeaderValues = {}) {
  const leaving = new AbortController();
  const response = await fetch(url, {
    headers: { authorization: `Bearer ${TOKEN}`, accept: 'text/event-stream', ...headers },
    signal: leaving.signal,
  });
  expect([response.status, response.headers.get('content-type')]).toEqual([
    200,
    'text/event-stream; charset=utf-8',
  ]);
  const events: any[] = [];
  async function gather() {
    let rest = '';
    for await (const chunk of response.body!.pipeThrough(new TextDecoderStream())) {
      const frames = (rest + chunk).split('\n\n');
      rest = frames.pop()!;
      for (const frame of frames.filter((one) => !one.startsWith(':'))) {
        const [, id, data] = /^id: (\d+)\ndata: (.*)$/.exec(frame)!;
        events.push(JSON.parse(data!));
        expect(events.at(-1).seq).toBe(Number(id));
      }
    }
    return events;
  }
  const ended = gather();
  async function leave() {
    leaving.abort();
    await expect(ended).rejects.toMatchObject({ name: 'AbortError' });
  }
  return { events, ended, leave };
}
