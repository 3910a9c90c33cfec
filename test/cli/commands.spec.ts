import { cp, lstat, mkdir, readFile, stat, symlink, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { connect } from 'amqplib';
import { MusterClient } from 'muster-bus';
import { freePort } from '#local';
import { eventually } from '../support/eventually.js';
import { freshVhost } from '../support/services.js';
import { FLEET, inCheckout, SLOW_MS, stopAll, User } from './cli.fixture.js';

let user: User;
let client: MusterClient;
let ready: { url: string; token: string; amqpUrl: string; redisUrl: string };

beforeAll(async () => {
  user = await User.create();
  const agents = join(user.folder, 'agents');
  await cp(FLEET, agents, { recursive: true });
  await cp(inCheckout('examples/support/agents'), join(agents, 'support'), { recursive: true });
  ({ client, ready } = await user.dev(['agents'], { env: { MUSTER_AMQP_URL: (await freshVhost()).url } }));
}, SLOW_MS);
afterAll(stopAll, SLOW_MS);

const open = async (fairnessKey?: string) => (await client.start({ workflow: 'signalled', fairnessKey })).id;
const stateOf = async (id: string) => (await client.run(id)).state;

test('blobs get takes what blobs put prints, and writes through a link to a file that stays private', async () => {
  const [file, link] = [join(user.folder, 'private.txt'), join(user.folder, 'link.txt')];
  await writeFile(file, 'old', { mode: 0o600 });
  await symlink(file, link);
  const { stdout: reference } = await user.muster(['blobs', 'put', '-'], { stdin: 'new' });
  await user.json(['blobs', 'get', '-', '--out', link], { stdin: reference });
  expect(await readFile(file, 'utf8')).toBe('new');
  expect([(await lstat(link)).isSymbolicLink(), (await stat(file)).mode & 0o777]).toEqual([true, 0o600]);
  expect(await user.muster(['blobs', 'get', 'abc'])).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('48 hex digits'),
  });
});

describe('run', () => {
  test('--wait shows progress on stderr, and only the output on stdout', async () => {
    const input = { say: 'halfway', constructor: [{}, [], null, '\0😀'], most: 9007199254740991 };
    const result = await user.muster(['run', 'echo', '--input', JSON.stringify(input), '--wait']);
    expect(result.code).toBe(0);
    expect(result.stdout).toBe(`${JSON.stringify(input, null, 2)}\n`);
    expect(result.stderr).toMatch(/echo +started\n[^]*echo +completed in/);
    expect(result.stderr).toMatch(/echo +… halfway/);
  });

  test('without --wait it prints the id, and passes its options on', async () => {
    const options = ['--delay', '1h', '--ttl', '5m', '--priority', '-5', '--fairness-key', 'a&b=ü'];
    const args = ['run', 'echo', ...options, '--idempotency-key', 'ключ 1'];
    const id = (await user.muster(args)).stdout.trim();
    const [{ data, at }] = (await client.events(id)).items as any;
    expect(data).toMatchObject({ ttlMs: 300_000, priority: -5, fairnessKey: 'a&b=ü' });
    expect(data.startAtMs - Date.parse(at)).toBe(3_600_000);
    expect((await user.json(args)).id).toBe(id);
    expect((await user.json(['runs', '--fairness-key', 'a&b=ü'])).items).toMatchObject([{ id }]);
  });

  test('--thread and --affinity reach the run', async () => {
    const { id } = await user.json([
      'run',
      'echo',
      '--thread',
      'chat-1',
      '--affinity',
      'checkout 7',
      '--wait',
    ]);
    expect((await client.events(id)).items[0]!.data).toMatchObject({
      thread: 'chat-1',
      affinity: 'checkout 7',
    });
  });

  test('input comes from a file as Windows saves it, or from stdin', async () => {
    await user.write('input.json', Buffer.from('\ufeff{\r\n"text": "é"\r\n}\r\n', 'utf16le'));
    expect((await user.json(['run', 'echo', '--input', '@input.json'])).input).toEqual({ text: 'é' });
    expect((await user.json(['run', 'echo', '--input', '-'], { stdin: 'a: [1]' })).input).toEqual({ a: [1] });
  });

  test.each([
    [['echo', '--input', '{"id":9007199254740993}'], 'unsafe-number', /input\.id/],
    [['echo', '--input', '-'], 'unsafe-number', /stdin, line 1/],
    [['echo', '--input', '{text:hi}'], 'malformed-json', /--input is not valid JSON/],
    [['echo', '--input', '@absent.json'], 'unreadable', /absent\.json: there is no such file/],
    [['ecoh'], 'not-found', /Did you mean "echo"/],
    [['support', '--input', '{}'], 'invalid-input', /id/],
  ])('%j starts nothing', async (args, code, message) => {
    const stdin = '{"id":123456789012345678901234}';
    const result = await user.muster(['run', ...args, '--fairness-key', 'refused', '--json'], { stdin });
    expect(result).toMatchObject({ code: 1, stdout: '' });
    expect(JSON.parse(result.stderr).error).toMatchObject({ code, message: expect.stringMatching(message) });
    expect((await client.runs({ fairnessKey: 'refused' })).items).toEqual([]);
  });

  test('a failed run exits 1, and its trace tells each attempt', async () => {
    const { code, stdout, stderr } = await user.muster(['run', 'thrower', '--wait', '--json']);
    const run = JSON.parse(stdout);
    expect([code, run.state]).toEqual([1, 'failed']);
    expect(JSON.parse(stderr.trim().split('\n').at(-1)!).error.code).toBe('run-failed');
    const trace = (await user.muster(['trace', run.id])).stdout;
    expect(trace).toMatch(/\+\S+ +thrower +attempt 1 failed after \S+: jammed: Out of paper\. \(next try in/);
    expect(trace).toMatch(/scheduled for thrower \(attempt 2\)\n.*started on \S+[^]*run +failed after/);
  });

  test('--wait names the review, and waits for its decision', async () => {
    const waiting = user.start(['run', 'reviewed', '--input', '{"total":5}', '--wait']);
    const [, id = ''] = await waiting.prints('stderr', /the review (\S+) of the step check/);
    expect((await user.muster(['reviews'])).stdout).toMatch(new RegExp(`${id} +check .*"total":5`));
    await user.json(['reviews', 'correct', id, '--output', '{"total":7}', '--reason', 'Tax was left out.']);
    const { code, stdout, stderr } = await waiting.ended;
    expect([code, JSON.parse(stdout)]).toEqual([0, { total: 7 }]);
    expect(stderr).toMatch(/corrected.*: Tax was left out\./);
  });
});

test('reviews answer leaves a review alone that is no question', async () => {
  const run = await client.start({ workflow: 'reviewed' }, { wait: '30s' });
  const [review] = (await client.reviews({ run: run.id })).items;
  expect((await user.muster(['reviews', 'answer', review!.id, 'Fine.'])).stderr).toMatch(/takes no answer/);
  expect(await stateOf(run.id)).toBe('input-required');
  await client.cancel(run.id);
});

test.each([
  ['approve', 'completed'],
  ['reject', 'failed'],
])('reviews %s leaves the run %s', async (verdict, state) => {
  const run = await client.start({ workflow: 'reviewed' }, { wait: '30s' });
  const [review] = (await client.reviews({ run: run.id })).items;
  expect((await user.json(['reviews', verdict, review!.id, '--reason', 'Seen.'])).state).toBe(state);
});

test("no agent's text can steer the terminal", async () => {
  const text = 'a\x1b[31mb\x1b]0;title\x07\x9b2J\u202e\r\nerror: forged';
  const failed = await user.muster([
    'run',
    'thrower',
    '--input',
    JSON.stringify({ message: text }),
    '--wait',
  ]);
  const echoed = await user.muster(['run', 'echo', '--input', JSON.stringify({ say: text }), '--wait']);
  const [id = ''] = /[\da-f]{24}/.exec(failed.stderr) ?? [];
  expect(JSON.parse(echoed.stdout)).toEqual({ say: text });
  const [shown, traced] = await Promise.all([user.muster(['show', id]), user.muster(['trace', id])]);
  for (const printed of [failed.stderr, echoed.stdout, echoed.stderr, shown.stdout, traced.stdout]) {
    expect(printed).toContain('forged');
    expect(printed).not.toMatch(/(?!\n)\p{Cc}|\u202e|^\s*error: forged/mu);
  }
});

test('stale says why a run waits, signal ends the wait, and trace --follow sees it through', async () => {
  const id = await open('stale');
  const following = user.start(['trace', id, '--follow']);
  await following.prints('stdout', /pause +waits for the signal go/);
  const { stdout } = await user.muster(['stale', '--fairness-key', 'stale']);
  expect(stdout).toMatch(new RegExp(`${id} +signalled .* pause +The signal go has not come`));
  await user.json(['signal', id, 'go', '--body', '[1]']);
  expect(await following.ended).toMatchObject({
    code: 0,
    stdout: expect.stringMatching(/run +completed in/),
  });
  expect((await user.json(['show', id])).output).toEqual([1]);
});

test('runs goes on from where --limit ended it', async () => {
  const ids = [await open('paged'), await open('paged'), await open('paged')];
  const first = await user.json(['runs', '--fairness-key', 'paged', '--limit', '2']);
  const rest = await user.json(['runs', '--fairness-key', 'paged', '--after', first.next]);
  expect([first.items.length, rest.next]).toEqual([2, null]);
  expect([...first.items, ...rest.items].map(({ id }) => id).sort()).toEqual(ids.sort());
});

describe('cancel', () => {
  test('by id: all of them, or none if one is mistyped', async () => {
    const id = await open();
    expect((await user.muster(['cancel', id, 'f'.repeat(24)])).code).toBe(1);
    expect(await stateOf(id)).toBe('working');
    await user.json(['cancel', id, '--reason', 'Not needed.']);
    expect((await client.run(id)).error).toEqual({ code: 'canceled', message: 'Not needed.' });
  });

  test('by filter, after a dry run; never with no target', async () => {
    const ids = [await open('bulk'), await open('bulk'), await open('spared')];
    expect((await user.muster(['cancel'])).code).toBe(2);
    const { stdout } = await user.muster(['cancel', '--fairness-key', 'bulk', '--dry-run']);
    expect(stdout).toContain('2 runs would be canceled.');
    expect(await Promise.all(ids.map(stateOf))).toEqual(['working', 'working', 'working']);
    await user.json(['cancel', '--fairness-key', 'bulk']);
    expect(await Promise.all(ids.map(stateOf))).toEqual(['canceled', 'canceled', 'working']);
  });
});

describe('apply', () => {
  test('takes a folder whole or not at all, and names the file and line', async () => {
    await user.write('more/a.json', '[{ "kind": "Agent", "name": "later" }]');
    await user.write('more/b.yaml', 'kind: Workflow\nname: uses\nsteps:\n  one: { agent: latr }\n');
    const { code, stderr } = await user.muster(['apply', 'more']);
    expect(code).toBe(1);
    expect(stderr).toMatch(/more\/b\.yaml, line 4.*Did you mean "later"/);
    await expect(client.agent('later')).rejects.toMatchObject({ status: 404 });

    await user.write('more/b.yaml', 'kind: Workflow\nname: uses\nsteps:\n  one: { agent: later }\n');
    expect((await user.muster(['apply', 'more', 'more/a.json'])).stdout).toMatch(
      /Agent +later +created\nWorkflow +uses +created\n/,
    );
  });

  test('from stdin: what is applied is listed, and can be removed', async () => {
    const stdin = [
      '{ kind: Schedule, name: yearly, cron: "0 0 1 1 *", agent: echo, paused: true }',
      '{ kind: Boundary, name: desk, agents: [triage, research] }',
      `{ kind: Webhook, name: local, url: "${ready.url}/healthz", workflows: [reviewed] }`,
    ].join('\n---\n');
    await user.json(['apply', '-'], { stdin });
    await user.json(['remove', 'webhook', 'local']);
    expect((await user.muster(['schedules'])).stdout).toMatch(/yearly +0 0 1 1 \* +UTC +skip +paused/);
    expect((await user.muster(['boundaries'])).stdout).toMatch(/desk +clear +hold +triage, research/);
    await user.json(['remove', 'Schedule', 'yearly']);
    expect((await client.schedules()).items).toEqual([]);
  });
});

test('a tripped breaker shows in agents and incidents, and can be reset', async () => {
  const namespace = ['--namespace', 'fragile'];
  const stdin =
    '{ kind: Agent, name: thrower, retry: { attempts: 1 }, breaker: { failures: 1, cooldown: 1h } }';
  await user.json(['apply', '-', ...namespace], { stdin });
  const env = { MUSTER_AMQP_URL: ready.amqpUrl };
  const gateway = user.start(['gateway', FLEET, '--port', '0', ...namespace], { env });
  expect((await user.muster(['run', 'thrower', '--wait', ...namespace])).code).toBe(1);
  await eventually(async () => {
    expect((await user.muster(['agents', ...namespace])).stdout).toMatch(/thrower +1 .* open\n/);
    expect((await user.muster(['incidents', ...namespace])).stdout).toMatch(/open .* thrower: jammed/);
  });
  expect((await user.json(['agents', 'reset-breaker', 'thrower', ...namespace])).breaker).toBe('closed');
  expect((await gateway.stop()).code).toBe(0);
}, 120_000);

test(
  'a deviation is listed, assigned, resolved and exported',
  async () => {
    const deviations = async (...args: string[]) =>
      (await user.muster(['deviations', ...args, '--namespace', 'strict'])).stdout;
    const strict = new MusterClient({ url: ready.url, token: ready.token, namespace: 'strict' });
    await strict.apply('{ kind: Workflow, name: checked, steps: { check: { review: { actual: 1 } } } }');
    const { id: run } = await strict.start({ workflow: 'checked' });
    await strict.decide((await strict.reviews({ run })).items[0]!.id, { verdict: 'reject', reason: 'No.' });
    const id = await eventually(async () => (await strict.deviations.list()).items[0]!.id);
    strict.close();
    await deviations('assign', id, 'tax-team');
    await deviations('resolve', id, '--correction', '=mended');
    const views = [
      [],
      ['--group', '--since', '2020-01-31'],
      ['show', id],
      ['export', '--format', 'csv'],
      ['export', '--state', 'open'],
    ];
    expect(await Promise.all(views.map((args) => deviations(...args)))).toEqual([
      expect.stringMatching(/corrected .* review +tax-team/),
      expect.stringMatching(/1 +0 .* A reviewer rejected it/),
      expect.stringMatching(/Correction.* =mended/),
      expect.stringContaining(`"tax-team","'=mended"`),
      '[]\n',
    ]);
  },
  SLOW_MS,
);

test('a junk reply is parked, where it can be seen, sent again and dropped', async () => {
  const connection = await connect(ready.amqpUrl);
  const channel = await connection.createConfirmChannel();
  channel.publish('muster.replies', 'partition-0', Buffer.from('not \x1b[2Jjson'));
  await channel.waitForConfirms();
  await connection.close();
  const parkedBesides = (other?: string) =>
    eventually(async () => {
      const ids = (await client.parked.list()).items.map(({ id }) => id);
      expect(ids).toEqual([expect.not.stringMatching(`^${other}$`)]);
      return ids[0]!;
    });
  const id = await parkedBesides();
  expect((await user.muster(['parked'])).stdout).toMatch(new RegExp(`${id} +reply`));
  expect((await user.muster(['parked', 'show', id])).stdout).toContain('not [2Jjson');
  expect((await user.muster(['status'])).stdout).toMatch(/Parked messages +1 /);
  await user.json(['parked', 'resend', id]);
  await user.json(['parked', 'drop', await parkedBesides(id)]);
  expect((await client.parked.list()).items).toEqual([]);
});

test('outline, tasks and controls read a run, and definitions lists its workflow', async () => {
  const [waiting, frozen, failed] = await Promise.all([
    open(),
    open(),
    client.start({ agent: 'thrower' }, { wait: '30s' }),
  ]);
  await client.freezes.freezeRun(frozen, { reason: 'To look.' });
  const views = [['outline', waiting], ['controls', frozen, 'pause'], ['tasks', failed.id], ['definitions']];
  const printed = await Promise.all(views.map(async (args) => (await user.muster(args)).stdout));
  await Promise.all([client.cancel(waiting), client.cancel(frozen)]);
  expect(printed).toEqual([
    expect.stringMatching(/pause +signal .*signal go/),
    expect.stringMatching(/Held by +freeze \d+ of the run[^]*go at pause[^]*A takeover can +\w/),
    expect.stringMatching(/thrower +failed +1 +failed .* matches +jammed.*\n +2 +failed/),
    expect.stringMatching(/Workflow +signalled/),
  ]);
});

test('a closed pipe is no error', async () => {
  const running = user.start(['agents']);
  running.child.stdout.destroy();
  expect(await running.ended).toMatchObject({ code: 0, stderr: '' });
});

describe('finding the fleet', () => {
  test('from a subfolder, and from anywhere while it is the only one', async () => {
    const cwd = join(user.folder, 'a', 'b');
    await mkdir(cwd, { recursive: true });
    const stranger = await User.create();
    expect(await stranger.json(['status'], { cwd })).toHaveProperty('openRuns');
    expect(await user.json(['status'], { cwd: stranger.folder })).toHaveProperty('openRuns');
  });

  test('options win over the environment, and that over .env', async () => {
    const stranger = await User.create();
    await stranger.write('.env', `\ufeffMUSTER_URL=${ready.url}\r\nMUSTER_TOKEN="${ready.token}"\r\n`);
    const env = { MUSTER_TOKEN: 'wrong' };
    expect(await stranger.json(['status'])).toHaveProperty('openRuns');
    expect(JSON.parse((await stranger.muster(['status', '--json'], { env })).stderr).error.status).toBe(401);
    expect(await stranger.json(['status', '--token', ready.token], { env })).toHaveProperty('openRuns');
  });

  test('the local token goes to its own URL alone', async () => {
    expect(await user.json(['status', '--url', ready.url])).toHaveProperty('openRuns');
    const { stderr } = await user.muster(['status', '--url', `http://127.0.0.1:${await freePort()}`]);
    expect(stderr).toContain('A URL needs a token');
  });
});

describe('the support example', () => {
  test.each([
    ['double-charge', 'billing', 'high', 'frustrated', 'KB-101', 'send', /sorry.*Refund duplicate.*T-1042/],
    ['password-reset', 'account', 'normal', 'friendly', 'KB-201', 'send', /spam folder/],
    ['outage', 'outage', 'urgent', 'angry', 'KB-401', 'hand-over', /very sorry.*status page/],
    ['partnership', 'other', 'normal', 'neutral', null, 'hand-over', /will look into this/],
  ])('answers %s', async (ticket, category, priority, mood, article, action, reply) => {
    const input = `@${inCheckout(`examples/support/tickets/${ticket}.json`)}`;
    const { output, steps } = await user.json(['run', 'support', '--input', input, '--wait']);
    expect(output).toMatchObject({ category, priority, mood, article, action });
    expect(output.reply).toMatch(reply);
    expect(JSON.stringify(steps)).not.toMatch(/4242 4242|Accounts payable|receipt follows/);
  });
});
