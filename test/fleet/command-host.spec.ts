import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { eventually } from '../support/eventually.js';
import { type RealFleet, realFleet } from '../support/real-fleet.js';
import { AWKWARD, type Hosting, hosting, isRunning, QUICK_HEARTBEAT } from './hosts.fixture.js';

const SECRET = 'sk-a-long-secret';
const command = (words: string[], more = {}) => ({ kind: 'Command', command: words, ...more });
const shell = (script: string, more = {}) => command(['sh', '-c', script], more);

const FILES = {
  // It would end the gateway, were it imported as a module.
  'tools/report.mjs': `
    const { argv, env } = process;
    process.stdout.write(JSON.stringify({ args: argv.slice(2), env, cwd: process.cwd() }), () => process.exit());`,
  // Answers as its input says, and else with all that it was given.
  'envelope.cjs': `
    const given = JSON.parse(require('node:fs').readFileSync(0, 'utf8'));
    console.log(JSON.stringify(given.input?.answer ?? { output: given }));
    process.exitCode = given.input?.status;`,
  // A child, an orphan and a child in a session of its own. It ends when its input says so.
  'family.cjs': `
    const { spawn, execSync } = require('node:child_process');
    const fs = require('node:fs');
    const { file, leaves } = JSON.parse(fs.readFileSync(0, 'utf8'));
    const sleeper = (detached) => spawn('sleep', ['60'], { detached, stdio: 'inherit' }).pid;
    const pids = [process.pid, sleeper(false), Number(execSync('sleep 60 >/dev/null 2>&1 & echo $!'))];
    if (!leaves && process.platform === 'linux') pids.push(sleeper(true));
    fs.writeFileSync(file, JSON.stringify(pids));
    if (leaves) process.stdout.write('"bye"', () => process.exit());`,
  'not-executable': '',
};

const family = command([process.execPath, 'family.cjs']);
const HOSTED = {
  cat: command(['cat']),
  report: command([process.execPath, 'report.mjs', '$HOME; *', ''], {
    cwd: 'tools',
    env: ['API_KEY', 'UNSET'],
  }),
  envelope: command([process.execPath, 'envelope.cjs'], { mode: 'envelope', env: 'API_KEY' }),
  family,
  deaf: command(['echo', '1']),
  windows: command(['printf', '\\357\\273\\277[1]\\r\\n']),
  noisy: shell('yes early | head -n 100000 >&2; echo "key $API_KEY" >&2; echo 1; exit 3', { env: 'API_KEY' }),
  crash: shell('kill -s KILL $$'),
  flood: command(['yes']),
  prose: command(['echo', 'Done!']),
  silent: command(['true']),
  huge: command(['echo', '{"id":12345678901234567890123}']),
  check: shell('echo PASS; echo \'{"pass":true}\' >&2; grep -q \'"artefact":"good"\'', { mode: 'check' }),
  // It prints its held-out checks, and passes work that was done again.
  'check-rework': shell('given=$(cat); echo "$given"; echo "$given" | grep -q feedback', { mode: 'check' }),
  'check-loud': shell('yes | head -n 3000000; echo last', { mode: 'check' }),
  'check-crash': shell('kill -s KILL $$', { mode: 'check' }),
  'check-absent': command(['./absent'], { mode: 'check' }),
  'check-locked': command(['./not-executable'], { mode: 'check' }),
};

let fleet: RealFleet;
let hosts: Hosting;
beforeAll(async () => {
  fleet = await realFleet();
  hosts = await hosting(fleet, HOSTED, { files: FILES, env: { API_KEY: SECRET } });
}, 120_000);
afterAll(() => fleet.stop());

describe('a plain command', () => {
  it('gets its input on stdin and gives its output on stdout, unchanged', async () => {
    expect(JSON.stringify((await hosts.run('cat', AWKWARD)).output)).toBe(JSON.stringify(AWKWARD));
    const long = 'é'.repeat(500_000);
    expect((await hosts.run('cat', long)).output === long).toBe(true);
    expect((await hosts.run('deaf', long)).output).toBe(1);
    expect((await hosts.run('windows')).output).toEqual([1]);
  });

  it('has the arguments, the folder and the variables of its file, whatever the input says', async () => {
    const { output } = await hosts.run('report', { command: ['env'], args: ['x'], env: ['MUSTER_AMQP_URL'] });
    delete output.env.__CF_USER_TEXT_ENCODING; // macOS adds it.
    expect(output).toEqual({
      args: ['$HOME; *', ''],
      cwd: join(hosts.folder, 'tools'),
      env: { PATH: process.env.PATH, API_KEY: SECRET },
    });
  });

  it.each([
    ['noisy', 'command-failed', 2, /^"sh" exited with status 3: ….{1900,2000}\nkey \$API_KEY$/s],
    ['crash', 'command-failed', 2, /was ended by SIGKILL/],
    ['flood', 'payload-too-large', 1, /more than the limit of 4194304 bytes/],
    ['prose', 'invalid-reply', 1, /stdout is not valid JSON.*line 1, column 1/],
    ['silent', 'invalid-reply', 1, /stdout is empty/],
    ['huge', 'unsafe-number', 1, /output\.id/],
  ])('%s fails with %s', async (agent, code, attempts, message) => {
    const run = await hosts.run(agent);
    const [step] = Object.values<any>(run.steps);
    expect(step).toMatchObject({ attempts, error: { code, message: expect.stringMatching(message) } });
  });
});

describe('a command with an envelope', () => {
  const answering = (answer: object, status?: number) => hosts.run('envelope', { answer, status });

  it('is told about its task', async () => {
    const { id, output } = await hosts.run('envelope', 'hi');
    expect(output).toEqual({
      input: 'hi',
      task: {
        id: expect.any(String),
        run: id,
        step: expect.any(String),
        attempt: 1,
        idempotencyKey: expect.any(String),
        timeoutMs: 3_600_000,
        traceparent: expect.stringMatching(/^00-[\da-f]{32}-/),
        hlc: expect.any(String),
        authority: { chain: ['admin', 'envelope'] },
      },
    });
  });

  it('gives usage and a declaration', async () => {
    const declaration = { confidenceScore: 0, sourceVersion: 'v7' };
    const run = await answering({ output: null, error: null, usage: { inputTokens: 5 }, declaration });
    expect(run).toMatchObject({ state: 'completed', usage: { inputTokens: 5 } });
    expect(await hosts.declarationOf(run.id)).toEqual(declaration);
  });

  it("gives tool calls and notes, even with an error, and without the gateway's secrets", async () => {
    const toolCalls = [{ tool: 'get', args: { [SECRET]: `key=${SECRET}` }, result: 7 }];
    const [failed, bad] = await Promise.all([
      answering({ error: { retryable: false }, toolCalls, notes: ['A dead end.'] }),
      answering({ output: 1, toolCalls: [{ name: 'get' }] }),
    ]);
    const records = (await hosts.space.events(failed.id)).filter(({ type }) => /^(tool|note)-/.test(type));
    expect(records.map(({ data }) => data)).toMatchObject([
      { tool: 'get', args: { $API_KEY: 'key=$API_KEY' }, result: 7 },
      { note: 'A dead end.' },
    ]);
    expect(bad.error).toMatchObject({
      code: 'invalid-reply',
      message: expect.stringContaining('toolCalls[0]'),
    });
  });

  it('gives a world model, which must be well formed', async () => {
    const worldModel = { rules: 'kyc@3', sources: { tax: '2030.2' } };
    const [good, bad] = await Promise.all([
      answering({ output: 1, worldModel }),
      answering({ output: 1, worldModel: { sources: { tax: 2030.2 } } }),
    ]);
    expect(await hosts.space.read(`/v1/runs/${good.id}/export?format=snapshot`)).toMatchObject([
      { worldModel },
    ]);
    expect(bad.error).toMatchObject({ code: 'invalid-reply', message: expect.stringContaining('sources') });
  });

  it.each([0, 1])('gives a typed failure, with exit status %d', async (status) => {
    const error = { code: 'card-declined', message: 'No funds.', retryable: false };
    expect(await answering({ error, usage: { costUsd: 2 } }, status)).toMatchObject({
      attempts: 1,
      error: { code: 'card-declined' },
      usage: { costUsd: 2 },
    });
  });

  it('has no result unless it exits with 0, and is told what is wrong with its answer', async () => {
    const [exited, misspelt] = await Promise.all([
      answering({ output: 1 }, 1),
      answering({ ouput: 1, usage: { costUsd: 1 } }),
    ]);
    expect(exited.error.code).toBe('command-failed');
    expect(misspelt).toMatchObject({
      error: { code: 'invalid-reply', message: expect.stringContaining('Did you mean "output"?') },
      usage: { costUsd: 1 },
    });
  });
});

describe('a check', () => {
  const checking = (agent: string, artefact = 'good') =>
    hosts.run(agent, { objective: 'Be good.', artefact });

  it('takes its verdict from the exit status, and not from what is printed', async () => {
    const output = expect.stringContaining('PASS');
    expect((await checking('check')).output).toEqual({
      score: 1,
      pass: true,
      evidence: { exitCode: 0, output },
    });
    expect((await checking('check', 'bad')).output).toEqual({
      score: 0,
      pass: false,
      evidence: { exitCode: 1, output },
    });
    expect((await checking('check-crash')).output).toMatchObject({
      pass: false,
      evidence: { exitCode: null, signal: 'SIGKILL' },
    });
  });

  it('sends work back to its author, who gets feedback and nothing of what it printed', async () => {
    const verify = {
      objective: 'Try twice.',
      artefact: '${{ output.task }}',
      verifiers: ['check-rework'],
      checks: ['A held-out check.'],
    };
    const { output } = await hosts.space.finish((await hosts.startWith({ verify }, 'envelope', 'hi')).id);
    expect(output.only.task.feedback).toMatchObject({ code: 'verification-failed', score: 0 });
    expect(JSON.stringify(output)).not.toContain('held-out check');
  });

  it('may print any amount', async () => {
    expect((await checking('check-loud')).output.evidence.output).toMatch(/^…[y\n]{1996}last$/);
  });

  it('gives no verdict if it cannot start, or has nothing to check', async () => {
    const runs = await Promise.all([
      checking('check-absent'),
      checking('check-locked'),
      hosts.run('check', {}),
    ]);
    expect(runs.map(({ error }) => error)).toEqual([
      { code: 'command-not-started', message: expect.stringContaining('not found') },
      { code: 'command-not-started', message: expect.stringContaining('not executable') },
      { code: 'invalid-input', message: expect.stringContaining('no artefact') },
    ]);
  });
});

describe("a program's whole tree is killed", () => {
  const pidsIn = ({ folder }: Hosting, file: string): Promise<number[]> =>
    eventually(() => JSON.parse(readFileSync(join(folder, file), 'utf8')));
  const allEnd = (pids: number[]) => eventually(() => expect(pids.filter(isRunning)).toEqual([]));

  async function startFamily(where: Hosting, file: string, options = {}) {
    const { id } = await where.startWith(options, 'family', { file });
    const pids = await pidsIn(where, file);
    expect(pids.filter(isRunning)).toEqual(pids);
    return { id, pids };
  }

  it("on a cancel, and no other task's", async () => {
    const second = await startFamily(hosts, 'second');
    const first = await startFamily(hosts, 'first', QUICK_HEARTBEAT);
    await hosts.space.post(`/v1/runs/${first.id}/cancel`, { reason: 'Enough.' });
    await allEnd(first.pids);
    expect(second.pids.filter(isRunning)).toEqual(second.pids);
  });

  it('at the timeout', async () => {
    const { id } = await hosts.startWith({ timeout: '1500ms' }, 'family', { file: 'late' });
    const pids = await pidsIn(hosts, 'late');
    expect((await hosts.space.finish(id)).error.code).toBe('timeout');
    await allEnd(pids);
  });

  it('when it exits, though its children hold its stdout', async () => {
    expect((await hosts.run('family', { file: 'left', leaves: true })).output).toBe('bye');
    await allEnd(await pidsIn(hosts, 'left'));
  });

  it.each(['SIGTERM', 'SIGKILL'] as const)('when the gateway gets %s', async (signal) => {
    const own = await hosting(
      fleet,
      { family },
      { files: { 'family.cjs': FILES['family.cjs'] }, env: { MUSTER_SHUTDOWN_GRACE: '10ms' } },
    );
    const { pids } = await startFamily(own, 'pids');
    own.gateway.signal(signal);
    await allEnd(pids);
  });
});

it('refuses a command that is posted to the API, and says where it belongs', async () => {
  const { status, body } = await hosts.space.post('/v1/definitions', { name: 'cat', ...command(['cat']) });
  expect([status, body.code]).toEqual([400, 'invalid-definition']);
  expect(body.detail).toContain("gateway.yaml in the gateway's folder");
});
