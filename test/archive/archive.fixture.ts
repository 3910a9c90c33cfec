import { createServer } from 'node:http';
import { json } from 'node:stream/consumers';
import { Redis } from 'ioredis';
import { startGateway } from '#agent-gateway';
import { systemClock as clock, systemRandom as random } from '#clock';
import { type Limits, silentLogger, TaskError } from '#contracts';
import { connect, Embedder, type PatrolName, Watchdog } from '#control';
import { startCoordinator } from '#coordinator';
import { defineAgent, everyItem, MusterClient, type RunQuery, type StartRequest } from '#sdk';
import { type Environment, readSettings } from '#service';
import { type Archive, type Database, SqlArchive, type Statement } from '#store';
import { api } from '../support/api.js';
import { mockEmbeddings } from '../support/embeddings.js';
import { eventually } from '../support/eventually.js';
import { listenOnLoopback } from '../support/loopback.js';
import { freshRedis, freshVhost } from '../support/services.js';

export const [OLD_KEY, NEW_KEY] = [1, 2].map((byte) => Buffer.alloc(32, byte).toString('base64')) as [
  string,
  string,
];
const TOKEN = 'a-token-for-the-archive';

const AGENTS = [
  defineAgent({ name: 'echo', concurrency: 16, run: (input) => input }),
  defineAgent({ name: 'quoter', worldModel: () => ({ sources: { prices: 'v1' } }), run: () => 42 }),
  defineAgent({
    name: 'librarian',
    async run({ note, text, by }: any, task) {
      if (note) return task.note('note', note);
      const [hit] = await task.trace
        .search(text, { by, scope: 'runs', limit: 2 })
        .then((hits) => hits.filter(({ run }) => run !== task.run));
      return (await task.trace.resolve(hit!.pointer)).value;
    },
  }),
  defineAgent({
    name: 'broken',
    run(input: string) {
      throw new TaskError(`It broke on ${input}.`, { code: 'no-stock', retryable: false });
    },
  }),
];

const DEFINITIONS = `
- { kind: Agent, name: echo }
- { kind: Agent, name: quoter }
- { kind: Agent, name: broken }
- { kind: Agent, name: idle }
- { kind: Agent, name: librarian, grants: ['trace:read'] }
- { kind: Workflow, name: note, steps: { keep: { script: "\${{ input }}" } } }
- { kind: Workflow, name: quote, steps: { read: { agent: echo }, price: { agent: quoter, needs: [read] } } }
- { kind: Workflow, name: outer, steps: { inner: { workflow: quote } } }
- kind: Workflow
  name: onboard
  sensitive: [input.email]
  subject: \${{ input.id }}
  steps: { greet: { agent: echo }, file: { workflow: note } }
`;

export type Fleet = Awaited<ReturnType<typeof archivingFleet>>;

/** A fleet in this process, whose patrols make a pass only when they are told to. */
export async function archivingFleet(database: Database) {
  const [server, vhost, embeddings] = await Promise.all([freshRedis(), freshVhost(), mockEmbeddings()]);
  const pushed: { path: string | undefined; body: any }[] = [];
  const pushReceiver = createServer((request, response) => {
    void json(request).then((body) => {
      pushed.push({ path: request.url, body });
      response.writeHead(request.url === '/down' ? 500 : 200).end();
    });
  });
  const pushUrl = await listenOnLoopback(pushReceiver);
  const errors: object[] = [];
  const logger = { ...silentLogger, error: (fields: object) => void errors.push(fields) };
  const archive = new SqlArchive(database, logger);
  const env = {
    MUSTER_AMQP_URL: vhost.url,
    MUSTER_REDIS_URL: server.url,
    MUSTER_TOKEN: TOKEN,
    MUSTER_PORT: '0',
    MUSTER_PUSH_ALLOW: pushUrl,
    MUSTER_ENCRYPTION_KEYS: OLD_KEY,
    MUSTER_EMBEDDINGS_URL: embeddings.url,
  };
  const settings = readSettings('watchdog', env);
  const { store, bus, release } = await connect('test', { settings, logger });
  const redis = new Redis(server.url);
  const stoppers = [() => server.stop(), async () => redis.disconnect(), release, () => archive.close()];

  async function coordinator(more: Environment = {}, given: { archive?: Archive } = { archive }) {
    const own = readSettings('coordinator', { ...env, ...more });
    const { url, stop } = await startCoordinator({ settings: own, logger, ...given });
    const client = new MusterClient({ url, token: TOKEN });
    stoppers.push(stop, async () => client.close());
    await eventually(async () => expect((await client.readiness()).ok).toBe(true));
    return { client, http: api(url, TOKEN), stop };
  }

  async function watchdog(limits: Partial<Limits>, more: object = {}) {
    const dog = new Watchdog({
      ...settings,
      ...{ store, bus, clock, random, logger, archive },
      embedder: new Embedder({ url: embeddings.url, model: settings.embeddingsModel, key: 'a-key' }),
      limits: { ...settings.limits, ...limits },
      ...more,
    });
    await dog.survey();
    return (name: PatrolName) => dog.pass(name);
  }

  const main = await coordinator();
  const { client, http } = main;
  await http.apply(DEFINITIONS);
  const pass = await watchdog({ archiveAfterMs: 1 });
  const gateway = await startGateway({ settings: readSettings('gateway', env), agents: AGENTS, logger });
  stoppers.push(gateway.stop);
  const inRedis = store.namespace('default');
  const isInRedis = async (id: string) => (await inRedis.read(id, 0)).length > 0;

  return {
    ...{
      client,
      http,
      coordinator,
      watchdog,
      pass,
      archive,
      embeddings,
      pushUrl,
      pushed,
      errors,
      redis,
      store,
      inRedis,
      isInRedis,
    },
    query: (statement: Statement): Promise<any[]> => database.run([statement], 10_000),
    async finish(request: StartRequest, idempotencyKey?: string, by = client) {
      return (await by.start(request, { wait: '30s', idempotencyKey })).id;
    },
    /** Resolves once the archive alone has these runs. */
    evict: (...ids: string[]) =>
      eventually(async () => {
        await pass('archive');
        await pass('eviction');
        expect(await Promise.all(ids.map(isInRedis))).not.toContain(true);
      }),
    async find(query: RunQuery & { limit?: number }, by = client) {
      const ids = [];
      for await (const { id } of everyItem((after) => by.search.runs({ ...query, after }))) ids.push(id);
      return ids;
    },
    async stop() {
      for (const stop of stoppers.toReversed()) await stop();
      embeddings.close();
      pushReceiver.close();
    },
  };
}
