import { AmqpBus } from '#bus';
import { type Clock, systemClock, systemRandom } from '#clock';
import { DEFAULT_LIMITS, silentLogger } from '#contracts';
import { Worker } from '#worker';
import { eventually } from './eventually.js';
import { api, ProcessFleet } from './process-fleet.js';
import { freshRedis, freshVhost } from './services.js';

export type RealFleet = Awaited<ReturnType<typeof realFleet>>;

/** Coordinators and watchdogs as processes on real servers. Each test takes a namespace, and hosts its agents itself. */
export async function realFleet({ replicas = 1, env = {} } = {}) {
  const [redis, vhost] = await Promise.all([freshRedis(), freshVhost()]);
  const processes = new ProcessFleet({ amqpUrl: vhost.url, redisUrl: redis.url, env });
  const several = (start: () => ReturnType<ProcessFleet['coordinator']>) =>
    Promise.all(Array.from({ length: replicas }, async () => (await start()).ready()));
  const [coordinators, watchdogs] = await Promise.all([
    several(() => processes.coordinator()),
    several(() => processes.watchdog()),
  ]);
  const stoppers: (() => Promise<void>)[] = [];
  let namespaces = 0;

  async function namespace(definitions: string, name = `test-${++namespaces}`) {
    const apis = coordinators.map(({ url }) => api(url, processes.token, { 'muster-namespace': name }));
    const http = apis[0]!;
    await http.apply(definitions.replaceAll('$NAMESPACE', name));
    const calls: { agent: string; input: any; task: any }[] = [];
    const read = async (path: string) => (await http.get(path)).body;
    return {
      ...http,
      name,
      apis,
      read,
      callsTo: (agent: string) => calls.filter((call) => call.agent === agent),
      events: async (run: string): Promise<any[]> => (await read(`/v1/runs/${run}/events`)).items,
      /** Waits past any review, for the run to close. */
      closed: (run: string) =>
        eventually(async () => {
          const view = await http.finish(run);
          expect(view.closedAt).toBeDefined();
          return view;
        }),
      emptied: () =>
        eventually(async () =>
          expect(await read('/v1/status')).toMatchObject({
            openRuns: 0,
            slots: 0,
            waiting: 0,
            leases: 0,
            outbox: 0,
            reviews: 0,
          }),
        ),

      /** Hosts handlers by their agents' names, on a connection of their own, and notes each call. */
      async serve(
        handlers: Record<string, (input: any, task: any) => unknown>,
        {
          concurrency = 20,
          clock = systemClock,
          worldModels = {},
        }: { concurrency?: number; clock?: Clock; worldModels?: Record<string, () => object> } = {},
      ) {
        const agents = Object.entries(handlers).map(([agent, handler]) => ({
          name: agent,
          concurrency,
          worldModel: worldModels[agent],
          run(input: unknown, task: unknown) {
            calls.push({ agent, input, task });
            return handler(input, task);
          },
        }));
        const given = { clock, random: systemRandom, logger: silentLogger };
        const bus = new AmqpBus({ ...given, urls: [vhost.url], name: 'test' });
        const instance = `instance-${stoppers.length}`;
        const worker = new Worker({
          ...given,
          bus,
          namespace: name,
          instance,
          limits: DEFAULT_LIMITS,
          agents,
        });
        stoppers.push(() => worker.stop(0).then(() => bus.close()));
        worker.start();
        await eventually(() => expect(worker.health()).toEqual({ ok: true }));
        return { bus };
      },
    };
  }

  async function stop() {
    await Promise.all(stoppers.map((stopper) => stopper()));
    await processes.stop();
    await redis.stop();
  }

  return { redis, amqpUrl: vhost.url, ctl: vhost.ctl, processes, coordinators, watchdogs, namespace, stop };
}

export const agents = (...names: string[]) =>
  names.map((name) => `kind: Agent\nname: ${name}\n---\n`).join('');
export const times = <T>(count: number, make: (index: number) => Promise<T>) =>
  Promise.all(Array.from({ length: count }, (_, index) => make(index)));
export const echo = (input: unknown) => input;
export const never = () => new Promise(() => undefined);
export const broken = () => Promise.reject(new Error('It broke.'));
