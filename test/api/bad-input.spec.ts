import { once } from 'node:events';
import { gzipSync } from 'node:zlib';
import { DEFAULT_LIMITS, silentLogger } from '#contracts';
import { MemoryBroker } from '#bus';
import { systemClock } from '#clock';
import { MemoryStore } from '#store';
import { expectProblem, type Fleet, NO_RUN, rawRequest, startFleet, YAML } from './fleet.fixture.js';

const { maxPayloadBytes, maxDefinitionBytes, maxPayloadDepth } = DEFAULT_LIMITS;
const FILES = { 'content-type': 'application/vnd.muster.files+json' };

let fleet: Fleet;
let http: Fleet['coordinator'];
beforeAll(async () => {
  fleet = await startFleet();
  http = fleet.coordinator;
}, 120_000);
afterAll(() => fleet.stop());

const echo = (input: string) => `{"agent":"echo","input":${input}}`;
const utf16 = (text: string) => Buffer.from(text, 'utf16le');
const nested = (depth: number) => '['.repeat(depth) + ']'.repeat(depth);

async function outputOf(body: string | Buffer, headers = {}) {
  const answer = await http.post('/v1/runs?wait=45s', body, headers);
  expect(answer.body.error ?? answer.body.detail ?? answer.body.state).toBe('completed');
  return answer.body.output;
}

describe('a bad start is refused with its place and cause, and stores nothing', () => {
  test.each([
    ['malformed JSON', '{\n  "agent": echo\n}', 400, 'malformed-json', /line 2/],
    ['only spaces', '  ', 400, 'malformed-json', /request body/],
    ['no body', '', 400, 'invalid-request', /exactly one of workflow and agent/],
    ['an array', '[]', 400, 'invalid-request', /must be an object/],
    [
      'an unknown field',
      '{"agent":"echo","inptu":1}',
      400,
      'invalid-request',
      /"inptu".*Did you mean "input"/,
    ],
    ['a bad field', '{"agent":"echo","ttl":30}', 400, 'invalid-request', /ttl must be a duration/],
    ['an unknown agent', '{"agent":"ecko"}', 404, 'unknown-agent', /Did you mean "echo"/],
    ['an unknown workflow', '{"workflow":"pause"}', 404, 'unknown-workflow', /Did you mean "paused"/],
    ['2^53 + 1', echo('{"ids":[9007199254740993]}'), 400, 'unsafe-number', /input\.ids\[0\]/],
    ['an integer of 30 digits', echo('1'.repeat(30)), 400, 'unsafe-number', /input/],
    ['one level too many', echo(nested(maxPayloadDepth + 1)), 400, 'payload-too-deep', /128 levels/],
    ['100,000 levels', echo(nested(100_000)), 400, 'payload-too-deep', /128 levels/],
    ['Latin-1', Buffer.from(echo('"café"'), 'latin1'), 400, 'invalid-request', /not valid UTF-8 at line 1/],
  ])('%s', async (_name, body, status, code, detail) => {
    const before = (await http.get('/v1/runs')).body;
    expectProblem(await http.post('/v1/runs', body, { 'idempotency-key': 'refused' }), status, code, detail);
    expect((await http.get('/v1/runs')).body).toEqual(before);
  });
});

describe('bad definitions are refused whole', () => {
  const good = 'kind: Agent\nname: fresh\n---\n';
  const workflow = (steps: string) => `${good}kind: Workflow\nname: flow\nsteps:\n${steps}`;

  test.each([
    ['malformed YAML', `${good}kind: Agent\nname: [open\n`, 400, 'malformed-yaml', /line \d/],
    [
      'malformed JSON',
      '{"kind": "Agent" "name": "fresh"}',
      400,
      expect.stringMatching(/^malformed-/),
      /line 1/,
    ],
    [
      'an unknown name',
      workflow('  a: { agent: ecko }'),
      400,
      'invalid-definition',
      /line 7.*Did you mean "echo"/,
    ],
    [
      'a cycle',
      workflow('  a: { agent: echo, needs: [b] }\n  b: { agent: echo, needs: [a] }'),
      400,
      'invalid-definition',
      /cycle/i,
    ],
    [
      'a byte too many',
      good.padEnd(maxDefinitionBytes + 1),
      413,
      'payload-too-large',
      /1048577 bytes.*1048576/,
    ],
    ['far too many', good.padEnd(5_000_000), 413, 'payload-too-large', /5000000 bytes.*1048576/],
  ])('%s', async (_name, body, status, code, detail) => {
    expectProblem(await http.post('/v1/definitions', body, YAML), status, code, detail);
    expectProblem(await http.get('/v1/agents/fresh'), 404, 'unknown-agent');
  });

  test('with the name of the file, when files are sent', async () => {
    const files = [
      { file: 'a.yaml', text: good },
      { file: 'b.yaml', text: 'kind: Agent\nname: other\nceilling: 1' },
    ];
    const problem = expectProblem(
      await http.post('/v1/definitions', files, FILES),
      400,
      'invalid-definition',
    );
    expect(problem.errors).toMatchObject([{ file: 'b.yaml', line: 3 }]);
    expectProblem(await http.post('/v1/definitions', {}, FILES), 400, 'invalid-request', 'an array');
    expectProblem(
      await http.post('/v1/definitions', [{ file: 'a' }], FILES),
      400,
      'invalid-request',
      /index 0.*text is missing/,
    );
  });
});

describe('a body as people save and send it', () => {
  const ENCODINGS = {
    'UTF-8 with a mark': (text: string) => Buffer.from(`\ufeff${text}`),
    'UTF-16 with a mark': (text: string) => utf16(`\ufeff${text}`),
    'UTF-16 with none': utf16,
    'big-endian UTF-16': (text: string) => utf16(`\ufeff${text}`).swap16(),
  };

  test.each(Object.entries(ENCODINGS))('works in %s', async (name, encode) => {
    expect(await outputOf(encode(`${echo('"é😀"')}\r\n`))).toBe('é😀');
    const yaml = `---\r\nkind: Agent\r\nname: saved\r\ndescription: ${name} é\r\n---\r\n`;
    expect((await http.post('/v1/definitions', encode(yaml), YAML)).status).toBe(200);
    expect((await http.get('/v1/agents/saved')).body.description).toBe(`${name} é`);
  });

  test.each(['application/x-www-form-urlencoded', 'Application/JSON; charset=UTF-8'])(
    'is JSON under %s',
    async (type) => {
      expect(await outputOf(echo('"a=b&c+d%20"'), { 'content-type': type })).toBe('a=b&c+d%20');
    },
  );

  test('is JSON with no type, in chunks that split a character', async () => {
    const { outgoing, answer } = rawRequest(http.url, 'POST', '/v1/runs');
    for (const byte of Buffer.from(echo('"😀"'))) outgoing.write(Buffer.of(byte));
    outgoing.end();
    expect(await answer).toMatchObject({ status: 201, body: { input: '😀' } });
  });

  test('is refused under another type, or compressed', async () => {
    for (const path of ['/v1/runs', '/v1/definitions']) {
      for (const type of ['application/xml', 'nonsense']) {
        expectProblem(
          await http.post(path, '{}', { 'content-type': type }),
          415,
          'unsupported-media-type',
          type,
        );
      }
      expectProblem(
        await http.post(path, gzipSync('{}'), { 'content-encoding': 'gzip' }),
        415,
        'unsupported-media-type',
        'gzip',
      );
    }
  });
});

describe('a payload passes through unchanged', () => {
  test.each([
    '[]',
    '{}',
    'null',
    '""',
    '0',
    '9007199254740991',
    nested(maxPayloadDepth),
    '"\\u0000"',
    '"\\\\u0000"',
    '"👩‍👩‍👧"',
    '"שלום \u202eabc"',
    '"\\ud800"',
    '{"constructor":{"prototype":1},"toString":[],"__proto__":{"polluted":true}}',
  ])('%s', async (json) => {
    expect(JSON.stringify(await outputOf(echo(json)))).toBe(json);
  });
});

describe('at the payload limit', () => {
  const fitting = (maxPayloadBytes - 2) / 2;
  const escaped = '\\u00e9'.repeat(fitting);

  test('an input passes, even with every character escaped', async () => {
    expect((await outputOf(echo(`"${escaped}"`))) === 'é'.repeat(fitting)).toBe(true);
  });

  test('one byte more is refused, with the size and the limit', async () => {
    const answer = await http.post('/v1/runs', echo(`"${escaped}x"`));
    expect(expectProblem(answer, 413, 'payload-too-large', /4194305 bytes.*4194304/).limit).toBe(
      maxPayloadBytes,
    );
  });

  test.each([
    ['a declared length', { 'content-length': 20_000_000 }],
    ['chunks', { 'transfer-encoding': 'chunked' }],
  ])('a client that sends far more, with %s, can send it all and is answered', async (_name, headers) => {
    const { outgoing, answer } = rawRequest(http.url, 'POST', '/v1/runs', headers);
    await once(outgoing.end(Buffer.alloc(20_000_000, ' ')), 'finish');
    expectProblem(await answer, 413, 'payload-too-large', /20000000 bytes.*4194304/);
  });

  test('a body that is declared huge is refused unread', async () => {
    const { outgoing, answer } = rawRequest(http.url, 'POST', '/v1/runs', { 'content-length': 1e10 });
    outgoing.flushHeaders();
    expectProblem(await answer, 413, 'payload-too-large', '10000000000 bytes');
    outgoing.destroy();
  });

  test('a result that is over it fails the run with no retry', async () => {
    const run = await http.finish((await http.start({ agent: 'inflate', input: fitting + 1 })).id);
    expect(run).toMatchObject({
      state: 'failed',
      error: { code: 'payload-too-large', message: expect.stringMatching(/4194306.*4194304/) },
      steps: { inflate: { attempts: 1 } },
    });
  });
});

describe('a bad URL or header is named', () => {
  test.each([
    ['/v1/runs?stat=failed', /"stat".*Did you mean "state"/],
    ['/v1/runs?__proto__=1', /"__proto__"/],
    ['/v1/runs?state=faild', /Did you mean "failed"/],
    ['/v1/runs?state=failed&state=working', /"state" is given more than once/],
    ['/v1/runs?limit=0', /limit must be/],
    ['/v1/runs?limit=1e3', /limit must be/],
    ['/v1/runs?after=junk', /after: "junk"/],
    ['/v1/agents?after=junk', /after: "junk"/],
    ['/v1/status?verbose', /"verbose"/],
    [`/v1/runs/${NO_RUN}?wait=30`, /wait must be a duration/],
    [`/v1/runs/${NO_RUN}/events?after=-1`, /after must be/],
    ['/v1/runs/%zz', /percent-encoded/],
    ['/v1/runs?fairnessKey=%ff', /percent-encoded/],
  ])('%s', async (path, detail) => {
    expectProblem(await http.get(path), 400, 'invalid-request', detail);
  });

  test.each([
    [{ 'idempotency-key': 'k'.repeat(256) }, /Idempotency-Key must be.*255/],
    [{ 'idempotency-key': '' }, /Idempotency-Key must be/],
    [{ 'idempotency-key': ['a', 'b'] }, /Idempotency-Key is given more than once/],
    [{ 'muster-namespace': ['a', 'b'] }, /Muster-Namespace is given more than once/],
    [{ 'muster-namespace': 'Team}A' }, /Muster-Namespace must be/],
    [{ 'muster-namespce': 'a' }, /"muster-namespce" is not a known header/],
  ])('header %#', async (headers, detail) => {
    const { outgoing, answer } = rawRequest(http.url, 'POST', '/v1/runs', headers);
    outgoing.end(echo('1'));
    expectProblem(await answer, 400, 'invalid-request', detail);
  });

  test('a key in UTF-8 is a key', async () => {
    const key = Buffer.from('注文'.repeat(100)).toString('latin1');
    expect((await http.post('/v1/runs', echo('1'), { 'idempotency-key': key })).status).toBe(201);
  });

  test('an unknown route, headers past their limit, and broken HTTP', async () => {
    expectProblem(await http.get('/v1/run?x=1'), 404, 'not-found', 'GET "/v1/run".');
    expectProblem(await http.get('/runs'), 404, 'not-found', 'begin with /v1');
    expectProblem(await http.post('/v1/status', '{'), 404, 'not-found', 'POST "/v1/status"');
    expectProblem(
      await http.get('/v1/status', { cookie: 'x'.repeat(20_000) }),
      431,
      'invalid-request',
      'limit',
    );
    const { outgoing, answer } = rawRequest(http.url, 'POST', '/v1/runs', { 'content-length': 'many' });
    outgoing.end();
    expectProblem(await answer, 400, 'invalid-request', 'not valid HTTP');
  });
});

test("a fault of the coordinator's own is logged, and the answer tells nothing of it", async () => {
  const fault = new Error('secret detail');
  const store = new MemoryStore(systemClock);
  store.parked.list = () => Promise.reject(fault);
  const logged: object[] = [];
  const logger = { ...silentLogger, error: (fields: object) => void logged.push(fields) };
  const faulty = await fleet.addCoordinator(
    {},
    { store, bus: new MemoryBroker(systemClock).connect(), logger },
  );

  const problem = expectProblem(await faulty.get('/v1/parked'), 500, 'internal');
  expect(JSON.stringify(problem)).not.toContain('secret');
  expect(logged).toEqual([{ error: fault, method: 'GET', route: '/v1/parked' }]);
});
