import { readdirSync, readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { basename } from 'node:path';
import SwaggerParser from '@apidevtools/swagger-parser';
import { Ajv } from 'ajv';
import { Ajv2020 } from 'ajv/dist/2020.js';
import { connect } from 'amqplib';
import { parseAllDocuments } from 'yaml';
import { EXCHANGES } from '#bus';
import { DEFAULT_LIMITS, decodeReplies, isObject, Refusal } from '#contracts';
import { parseDefinitions } from '#definitions';
import { ROUTE_RULES } from '../../apps/coordinator/src/access/route-rules.js';
import { generateSchemas } from '../../scripts/schemas/generate.js';
import { inProject } from '../../scripts/schemas/types.js';
import { type Answer, api } from '../support/api.js';
import { eventually } from '../support/eventually.js';
import { expectProblem, type Fleet, startFleet, YAML } from './fleet.fixture.js';

const read = (path: string) => readFileSync(inProject(path), 'utf8');
const published = (name: string): any => JSON.parse(read(`schemas/${name}`));
const LENIENT = { strict: false, validateFormats: false, allErrors: false };

/** Clients must allow for new fields, so the documents do. Here, a field that they lack is a mistake. */
const closed = (document: unknown): any =>
  JSON.parse(JSON.stringify(document), (_key, part) =>
    part?.type === 'object' && Object.keys(part.properties ?? {}).length > 0
      ? { additionalProperties: false, ...part }
      : part,
  );

function checkerOf(document: object) {
  const ajv = new Ajv2020({ ...LENIENT, validateSchema: false, inlineRefs: false }).addSchema(
    closed(document),
    'it',
  );
  return (value: unknown, ...path: string[]) => {
    const pointer = path.map((key) => encodeURIComponent(key.replaceAll('/', '~1'))).join('/');
    const validate = ajv.getSchema(`it#/${pointer}`);
    const flaws = validate ? !validate(value) && validate.errors : 'It is not in the document.';
    expect({ path, flaws }).toEqual({ path, flaws: false });
  };
}

it('has in schemas/ what the code gives. If not, run: npm run generate', async () => {
  const generated = await generateSchemas();
  expect(readdirSync(inProject('schemas')).sort()).toEqual(Object.keys(generated).sort());
  for (const [name, schema] of Object.entries(generated))
    expect(published(name)).toEqual(JSON.parse(JSON.stringify(schema)));
}, 180_000);

describe('The schemas of definitions and gateway files', () => {
  const ajv = new Ajv({ allowUnionTypes: true, strictTypes: false });
  const fitsDefinitions = ajv.compile(published('definitions.json'));
  const fitsGateway = ajv.compile(published('gateway.json'));
  const kindsOf = (name: string): string[] => published(name).definitions.document.properties.kind.enum;
  const documentsIn = (text: string): any[] => parseAllDocuments(text).flatMap((one) => one.toJS() ?? []);
  const compiles = (document: unknown): boolean =>
    !(parseDefinitions([{ text: JSON.stringify(document) }], DEFAULT_LIMITS) instanceof Refusal);
  const filesIn = (folder: string, pattern: RegExp) =>
    readdirSync(inProject(folder), { recursive: true, encoding: 'utf8' })
      .filter((file) => pattern.test(file) && !/node_modules|\.muster/.test(file))
      .map((file) => `${folder}/${file}`);

  const examples = filesIn('examples', /agents\/.*\.yaml$/);
  const inDocs = filesIn('docs', /\.md$/)
    .flatMap((page) => [...read(page).matchAll(/^```yaml\n(.*?)^```/gms)])
    .flatMap(([, text]) => documentsIn(text!))
    .map((sample) => (sample.kind ? sample : { kind: 'Workflow', name: 'w', steps: sample.steps ?? sample }));
  const definitions = [...examples.flatMap((file) => documentsIn(read(file))), ...inDocs].filter(compiles);

  it.each(examples)('take %s', (file) => {
    const fits = basename(file) === 'gateway.yaml' ? fitsGateway : fitsDefinitions;
    expect(fits(documentsIn(read(file))) || fits.errors).toBe(true);
  });

  it("take the docs' samples", () => {
    const hosts = inDocs.filter(({ kind }) => kindsOf('gateway.json').includes(kind));
    expect([definitions.length > 30, hosts.length > 1]).toEqual([true, true]);
    expect(definitions.filter((one) => !fitsDefinitions(one))).toEqual([]);
    expect(hosts.filter((one) => !fitsGateway(one))).toEqual([]);
  });

  /** The document with one more key, in each of its maps in turn. */
  function* withAStrayKey(value: any): Generator<any> {
    if (isObject(value)) yield { ...value, stray: true };
    if (typeof value !== 'object' || value === null) return;
    for (const [key, member] of Object.entries(value))
      for (const changed of withAStrayKey(member))
        yield Object.assign(Array.isArray(value) ? [...value] : { ...value }, { [key]: changed });
  }

  it('take a stray key wherever the compiler does, and nowhere else', () => {
    const refusesKey = (document: unknown): boolean => {
      const parsed = parseDefinitions([{ text: JSON.stringify(document) }], DEFAULT_LIMITS);
      return parsed instanceof Refusal && parsed.message.includes('Unknown key "stray"');
    };
    const strays = definitions
      .filter(({ kind }) => kind !== 'Contract')
      .flatMap((one) => [...withAStrayKey(one)]);
    const [refused, taken] = [strays.filter(refusesKey), strays.filter(compiles)];
    expect(Math.min(refused.length, taken.length)).toBeGreaterThan(20);
    // A check may be any JSON, and only as a map has it keys of its own.
    expect(
      refused.filter((one) => fitsDefinitions(one) && !/"check":[^}]*"stray"/.test(JSON.stringify(one))),
    ).toEqual([]);
    expect(taken.filter((one) => !fitsDefinitions(one))).toEqual([]);
  });

  it.each([
    { kind: 'Agnet', name: 'a' },
    { kind: 'Agent' },
    { kind: 'Agent', name: 'a', ceiling: 0 },
    { kind: 'Agent', name: 'a', timeout: 30 },
    { kind: 'Agent', name: 'a', onDrift: 'ignore' },
    { kind: 'Command', name: 'a', command: ['true'] },
  ])('refuse %j, as the compiler does', (document) => {
    expect([fitsDefinitions(document), compiles(document)]).toEqual([false, false]);
  });
});

describe('The OpenAPI and AsyncAPI documents', () => {
  const openApi = published('openapi.json');
  const asyncApi = published('asyncapi.json');
  const routes = Object.entries<any>(openApi.paths).flatMap(([path, methods]) =>
    Object.keys(methods).map((method) => `${method.toUpperCase()} ${path}`),
  );
  let fleet: Fleet;
  beforeAll(async () => void (fleet = await startFleet()), 120_000);
  afterAll(() => fleet.stop());

  it('are valid by their own standards', async () => {
    await SwaggerParser.validate(published('openapi.json'), { resolve: { external: false } });
    const standard = createRequire(import.meta.url)('@asyncapi/specs/schemas/3.0.0-without-$id.json');
    const ajv = new Ajv({ ...LENIENT, validateSchema: false, inlineRefs: false });
    expect(ajv.validate(standard, asyncApi) || ajv.errors).toBe(true);
  });

  it('are served with no token', async () => {
    const anyone = api(fleet.coordinator.url);
    for (const name of readdirSync(inProject('schemas')))
      expect((await anyone.get(`/v1/schemas/${name}`)).body).toEqual(published(name));
    expectProblem(await anyone.get('/v1/schemas/..%2Fpackage.json'), 404, 'not-found', 'openapi.json');
  });

  it('have every route', () => {
    expect(routes.map((route) => route.replace(/\{(\w+)\}/g, ':$1')).sort()).toEqual(
      Object.keys(ROUTE_RULES)
        .filter((route) => route.includes(' /v1/'))
        .sort(),
    );
  });

  it('describe what real calls take and answer', async () => {
    const { coordinator } = fleet;
    const expectToFit = checkerOf(openApi);
    async function call(route: string, parameter = '', body?: unknown, headers = {}): Promise<any> {
      const [method, template, query = ''] = route.split(/[ ?]/) as [string, string, string?];
      const operation = ['paths', template, method.toLowerCase()];
      const path = `${template.replace(/\{\w+\}/g, parameter)}?${query}`;
      const answer: Answer = await (method === 'GET'
        ? coordinator.get(path)
        : coordinator.post(path, body, headers));
      const type = answer.headers.get('content-type')!.split(';')[0]!;
      const where =
        answer.status < 300
          ? [...operation, 'responses', `${answer.status}`]
          : ['components', 'responses', 'problem'];
      expectToFit(answer.body, ...where, 'content', type, 'schema');
      if (isObject(body) && answer.status < 300)
        expectToFit(body, ...operation, 'requestBody', 'content', 'application/json', 'schema');
      return answer;
    }
    const done = async (...how: Parameters<typeof call>) => {
      const { status, body } = await call(...how);
      expect([how[0], status < 300 || body]).toEqual([how[0], true]);
      return body;
    };

    const more = `[{ kind: Agent, name: boxed, mailbox: true }, { kind: Schedule, name: s, agent: idle, cron: "0 0 1 1 *" },
      { kind: Subscription, name: news, topic: news, agent: boxed }, { kind: Contract, name: c, version: 1.0.0 }]`;
    await done('POST /v1/definitions', '', more, YAML);
    const start = (request: object) => done('POST /v1/runs?wait=30s', '', request);
    const closedRun = await start({ agent: 'chatty', thread: 't', budget: { tokens: 100 } });
    await start({ agent: 'broken' });
    const reviewed = await start({ workflow: 'reviewed', input: { a: 1 } });
    const paused = await done('POST /v1/runs', '', { workflow: 'paused' });
    await done('POST /v1/runs/{id}/freeze', paused.id, { reason: 'Odd.' });
    await done('POST /v1/runs/{id}/rewind', closedRun.id, { step: 'chatty', reason: 'Again.', dryRun: true });
    await done('POST /v1/tokens', '', { name: 'ci', roles: ['viewer'] });
    await done('POST /v1/sources', '', { name: 'tax', version: '2' });
    await done('POST /v1/mail', '', { to: 'boxed', body: 'Hello' });
    await done('POST /v1/topics', '', { topic: 'news', body: 1 });
    await done('GET /v1/deviations/export?format=csv');
    await done('GET /v1/agents/{name}', 'echo');
    await done('GET /v1/runs/{id}/export?format=snapshot', closedRun.id);
    expect((await call('POST /v1/runs', '', { inptu: 1 })).status).toBe(400);

    // Every reading that needs no more than a run, so a new one is covered by itself.
    const readings = routes.filter(
      (route) => route.startsWith('GET') && !route.replace('/runs/{id}', '').includes('{'),
    );
    const answers = await Promise.all(readings.map((route) => call(route, closedRun.id)));
    expect(answers.filter(({ status }) => status === 200).length).toBeGreaterThan(30);
    const [review] = (await done(`GET /v1/reviews?run=${reviewed.id}`)).items;
    await done('POST /v1/reviews/{id}/decision', review.id, {
      verdict: 'correct',
      output: 2,
      reason: 'Wrong.',
    });
    await done('POST /v1/runs/{id}/cancel', paused.id, { reason: 'Done.' });
  });

  it('describe what goes over the wire', async () => {
    const expectToFit = checkerOf(asyncApi);
    const fit = (name: string, { content }: { content: Buffer }) =>
      expectToFit(JSON.parse(String(content)), 'components', 'messages', name, 'payload');
    const connection = await connect(fleet.amqpUrl);
    const channel = await connection.createChannel();
    const heard = async (queue: string) => {
      const messages: any[] = [];
      await channel.consume(queue, (message) => messages.push(message), { noAck: true });
      return messages;
    };
    const overhear = async (exchange: string, ...keys: string[]) => {
      const { queue } = await channel.assertQueue('', { exclusive: true });
      for (const key of keys) await channel.bindQueue(queue, exchange, key);
      return heard(queue);
    };
    const tasks = await overhear(EXCHANGES.tasks, '#');
    const replies = await overhear(EXCHANGES.replies, ...[0, 1, 2, 3].map((n) => `partition-${n}`));
    const verdicts = await heard(asyncApi.channels.verdicts.address);
    for (const agent of ['chatty', 'inflate'])
      await fleet.coordinator.finish((await fleet.coordinator.start({ agent, input: -1 })).id);
    const hello = { content: Buffer.from('{"type":"hello","agent":"idle","instance":"i"}') };
    channel.publish(EXCHANGES.replies, asyncApi.channels.hellos.address, hello.content, {
      replyTo: asyncApi.channels.verdicts.address,
    });
    fit('verdicts', await eventually(() => verdicts[0].content && verdicts[0]));
    await connection.close();

    fit('hello', hello);
    for (const task of tasks) fit('task', task);
    expectToFit(tasks[0].properties.headers, 'components', 'messages', 'task', 'headers');
    for (const reply of replies) fit('replies', reply);
    const types = replies.flatMap(({ content }) => decodeReplies(content) as any[]).map(({ type }) => type);
    expect(types).toEqual(expect.arrayContaining(['ack', 'progress', 'result', 'failure']));
  });
});
