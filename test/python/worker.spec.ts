import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { setTimeout as pause } from 'node:timers/promises';
import { systemClock as clock, systemRandom as random } from '#clock';
import { Examination } from '../../apps/cli/src/conform/examination.js';
import { StandIn } from '../../apps/cli/src/conform/stand-in.js';
import { User } from '../cli/cli.fixture.js';
import { sample } from '../docs/samples.fixture.js';
import { eventually } from '../support/eventually.js';
import { describeWith } from '../support/further-programs.js';
import { startProxy } from '../support/proxy.js';
import { findPython, PYTHON_SDK, runPython, startPython } from '../support/python.js';
import { agents, type RealFleet, realFleet, times } from '../support/real-fleet.js';
import { freshFolder } from '../support/services.js';

type Space = Awaited<ReturnType<RealFleet['namespace']>>;
type Process = Awaited<ReturnType<typeof startPython>>;

const DEFINITIONS = `${agents('echo', 'report', 'fail', 'block', 'wait', 'wait-async', 'resume', 'front-desk', 'researcher', 'shout')}
- { kind: Agent, name: py }
- { kind: Agent, name: ts }
- { kind: Agent, name: late }
- { kind: Agent, name: iced }
- { kind: Agent, name: total, roster: [total] }
- { kind: Agent, name: lead, roster: [echo] }
- { kind: Agent, name: buyer, mailbox: true }
- { kind: Agent, name: seller, mailbox: true }
- { kind: Agent, name: assistant, onDrift: reload }
- { kind: Subscription, name: quotes, topic: quotes, agent: echo }
- { kind: Workflow, name: desk, steps: { help: { crew: { members: [front-desk, echo], root: front-desk } } } }
- { kind: Workflow, name: hurried, steps: { wait: { agent: wait, timeout: 500ms, retry: { attempts: 1 } } } }
- { kind: Workflow, name: leased, steps: { block: { agent: block, lease: 3s } } }
- { kind: Workflow, name: private, sensitive: [input], steps: { fail: { agent: fail, retry: { attempts: 1 } } } }`;

const inTests = (file: string) => join(PYTHON_SDK, 'tests', file);
const says = (process: Process, text: string) => eventually(() => expect(process.output()).toContain(text));

await describeWith('A Python worker', findPython, (python) => {
  let fleet: RealFleet;
  let space: Space;
  let worker: Process;
  const workers: Process[] = [];

  async function serve(file: string, namespace: string, env = {}) {
    const whole = { MUSTER_AMQP_URL: fleet.amqpUrl, MUSTER_NAMESPACE: namespace, ...env };
    const started = await startPython(python, ['-m', 'muster_bus', inTests(file)], whole);
    workers.push(started);
    return started;
  }
  const run = async (request: object) => space.finish((await space.start(request)).id);
  const attemptsOf = async (id: string, where = space): Promise<any[]> =>
    (await where.read(`/v1/runs/${id}/tasks`)).items[0].attempts;

  async function conform(...args: string[]) {
    const env = { MUSTER_URL: space.url, MUSTER_TOKEN: fleet.processes.token, MUSTER_NAMESPACE: space.name };
    return (await User.create()).muster(['conform', ...args], {
      env: { ...env, MUSTER_AMQP_URL: fleet.amqpUrl },
    });
  }
  async function expectToConform(agent: string) {
    const { code, stdout } = await conform(agent, '--input', '3200');
    expect([code, stdout]).toEqual([0, expect.stringMatching(/^(ok .*\n){11}$/)]);
  }

  beforeAll(async () => {
    const env = {
      MUSTER_BLOB_STORE: await freshFolder(),
      MUSTER_LEASE: '6s',
      MUSTER_BACKOFF: '0s',
      MUSTER_BREAKER_FAILURES: '50',
    };
    fleet = await realFleet({
      env: { ...env, MUSTER_ENCRYPTION_KEYS: Buffer.alloc(32, 7).toString('base64') },
    });
    space = await fleet.namespace(DEFINITIONS);
    worker = await serve('agents.py', space.name, { MUSTER_INSTANCE: 'py-1' });
  }, 120_000);
  afterAll(async () => {
    await Promise.all(workers.map((one) => one.kill()));
    await fleet.stop();
  });

  it('passes values on unchanged, under a receipt, and announces itself', async () => {
    const inputs = [null, 0.1, 2 ** 53 - 1, { é: ['😀', '\ud800', '\0'] }, 'x'.repeat(1_000_000)];
    const runs = await times(40, (n) => run({ agent: 'echo', input: n in inputs ? inputs[n] : n }));
    expect(runs.map(({ output }) => output)).toEqual(runs.map((_, n) => (n in inputs ? inputs[n] : n)));
    const [{ receipt, instance, build }] = await attemptsOf(runs[3].id);
    expect([receipt.received, instance, build]).toEqual([receipt.sent, 'py-1', 'v7']);
    expect((await space.read('/v1/agents/echo')).instances).toMatchObject([{ slots: 8, affinity: true }]);
    expect(await run({ agent: 'echo', input: 1, affinity: 'repo' })).toMatchObject({ output: 1 });
  });

  it('reports progress, usage and its declaration', async () => {
    const { id, output, usage } = await run({ agent: 'report' });
    expect(output).toEqual({ step: 'report', traceparent: expect.stringMatching(/^00-/) });
    expect(usage).toEqual({ inputTokens: 7, outputTokens: 1, costUsd: 0.5 });
    expect((await attemptsOf(id))[0].declaration).toEqual({ confidenceScore: 0.9, sourceVersion: 's1' });
    expect(worker.output()).toContain('progress is 20002 bytes');
  });

  it.each([
    ['declined', 1, 'card-declined', 'The card was declined.'],
    ['missing', 3, 'agent-error', "KeyError: 'missing'"],
    ['exit', 3, 'agent-error', 'SystemExit: 3'],
    ['set', 1, 'invalid-reply', 'output.tags is a set'],
    ['twice', 1, 'agent-error', "The step key 'one' is used twice"],
    ['inside', 1, 'agent-error', "The request 'nap' is made inside the step 'one'"],
  ])('fails for %s, after %d attempts', async (input, attempts, code, message) => {
    expect((await run({ agent: 'fail', input })).steps.fail).toMatchObject({
      attempts,
      error: { code, message: expect.stringContaining(message) },
    });
  });

  it('puts a task off at no cost in attempts', async () => {
    const { id, output } = await run({ agent: 'fail', input: 'later' });
    expect([output, (await attemptsOf(id)).map(({ outcome }) => outcome)]).toEqual([
      1,
      ['returned', 'completed'],
    ]);
  });

  it("logs no word of a private task's error", async () => {
    const { id } = await run({ workflow: 'private', input: 'planted' });
    await says(worker, `${id}: agent-error`);
    expect(worker.output()).not.toContain('planted');
  });

  it('skips a step that an earlier attempt saved', async () => {
    expect(await run({ agent: 'resume' })).toMatchObject({
      output: ['resume', 1],
      steps: { resume: { attempts: 2 } },
    });
  });

  it('holds no slot for a suspended parent, which can so delegate to itself with only one', async () => {
    const { id, output } = await run({ agent: 'total', input: [1, 0, 5] });
    expect(output).toEqual([10, expect.stringContaining('ZeroDivisionError'), 2]);
    expect((await attemptsOf(id)).map(({ outcome }) => outcome)).toEqual(['suspended', 'completed']);
  });

  it('suspends once for requests that are made together, after the step beside them, less the one refused', async () => {
    const { id, output } = await run({ agent: 'lead' });
    expect(output).toEqual([7, 'unknown-agent', 1, null]);
    expect((await attemptsOf(id)).map(({ outcome }) => outcome)).toEqual(['suspended', 'completed']);
  });

  it('hands off again after a refusal', async () => {
    expect((await run({ workflow: 'desk' })).output).toEqual({ help: { refused: 'unknown-agent' } });
  });

  it('waits for mail, a signal and a person, and publishes once in all those turns', async () => {
    const { id } = await space.start({ agent: 'buyer' });
    await eventually(async () => expect((await run({ agent: 'seller' })).output).toBe(1));
    await space.post(`/v1/runs/${id}/signals/go`, '"now"');
    const review = await eventually(async () => (await space.read(`/v1/reviews?run=${id}`)).items[0].id);
    await space.post(`/v1/reviews/${review}/decision`, {
      verdict: 'correct',
      output: 'Yes.',
      reason: 'Fair.',
    });
    expect((await space.closed(id)).output).toEqual([12, 'now', 'Yes.']);
    expect((await space.read('/v1/subscriptions')).items).toMatchObject([{ unread: 1 }]);
  });

  it('records its tool calls and notes, and reads the trace', async () => {
    const { id, output } = await run({ agent: 'researcher' });
    expect(output).toEqual([5_000_000, null, { says: 'quokkas are small' }, ['note']]);
    const calls = (await space.events(id)).filter(({ type }) => type === 'tool-called');
    expect(calls.map(({ data }) => data)).toMatchObject([
      { tool: 'divide', args: { by: 0 }, error: { message: 'ZeroDivisionError: division by zero' } },
      { tool: 'fetch', result: { $digest: expect.stringMatching(/^sha256:/), bytes: 5_000_002 } },
    ]);
  });

  it('reloads when its result is stale', async () => {
    expect((await space.post('/v1/sources', { name: 'tax', version: '2' })).status).toBeLessThan(300);
    expect((await run({ agent: 'assistant' })).output).toEqual({ tax: '2' });
  });

  it('ends an attempt at its timeout', async () => {
    const { id, error } = await run({ workflow: 'hurried' });
    expect(error.code).toBe('timeout');
    await says(worker, `${id} timeout`);
  });

  it('serves the client', async () => {
    const env = { MUSTER_URL: space.url, MUSTER_TOKEN: fleet.processes.token, MUSTER_NAMESPACE: space.name };
    const { code, output } = await runPython(python, [inTests('use_client.py')], env);
    expect(code === 0 ? JSON.parse(output) : output).toEqual({
      applied: ['approval'],
      isSameRun: true,
      states: [false, 'input-required', 'completed', 'canceled'],
      output: { é: '😀' },
      events: 'run-closed',
      lastReport: 99,
      listed: 2,
      files: [true, 'hash-mismatch'],
      refusal: [404, 'unknown-agent', expect.stringContaining('Did you mean "echo"?')],
    });
  });

  it('runs the samples of its page', async () => {
    const docs = await fleet.namespace(sample('docs/python.md', 'kind: Agent'));
    const folder = await freshFolder();
    await writeFile(join(folder, 'agents.py'), sample('docs/python.md', 'def summarise'));
    await writeFile(join(folder, 'editing.py'), sample('docs/python.md', 'def editor'));
    const env = {
      MUSTER_AMQP_URL: fleet.amqpUrl,
      MUSTER_URL: docs.url,
      MUSTER_TOKEN: fleet.processes.token,
      MUSTER_NAMESPACE: docs.name,
    };
    workers.push(await startPython(python, ['-m', 'muster_bus', 'agents.py', 'editing'], env, folder));
    expect(await runPython(python, ['-c', sample('docs/python.md', 'Client()')], env)).toEqual({
      code: 0,
      output: "['Ice is cold.', 'Tea is hot.']\n",
    });
  });

  describe('over time', () => {
    it.concurrent('passes `muster conform`', async () => {
      const env = { MUSTER_AMQP_URL: fleet.amqpUrl, MUSTER_NAMESPACE: space.name };
      const source =
        'from muster_bus import *; serve(Agent(lambda ms, task: task.stopped.wait(ms / 1000), name="py"))';
      workers.push(await startPython(python, ['-c', source], env));
      await eventually(async () => expect((await space.read('/v1/agents/py')).queue.consumers).toBe(1));
      await expectToConform('py');
    });

    it.concurrent('as does one in TypeScript, beside real work that the check leaves alone', async () => {
      await space.serve({ ts: (ms, { signal }) => pause(ms, 'done', { signal }) });
      const checked = expectToConform('ts');
      const probes = () => space.callsTo('ts').filter(({ task }) => task.run === 'conform');
      await eventually(() => expect(probes()).not.toEqual([]), { timeoutMs: 50_000 });
      const runs = await times(5, () => run({ agent: 'ts', input: 1 }));
      await checked;
      expect(runs).toMatchObject(Array(5).fill({ output: 'done', steps: { ts: { attempts: 1 } } }));
      expect(probes()).toMatchObject(Array(2).fill({ task: { shadow: true, authority: { grants: [] } } }));
      expect((await space.read('/v1/runs?agent=ts')).items).toHaveLength(5);
      expect((await space.read('/v1/parked')).items).toEqual([]);
    });

    it.concurrent('is stopped by the coordinator if it takes a task after the check has given up', async () => {
      const connect = StandIn.open.bind(StandIn, {
        amqpUrls: [fleet.amqpUrl],
        namespace: space.name,
        agent: 'late',
      });
      const terms = { input: null, leaseMs: 3000, timeoutMs: 100, patienceMs: 100, hasHandshake: true };
      const examination = new Examination({ ...terms, agent: 'late', connect, clock, random });
      await expect(examination.run()).rejects.toMatchObject({ code: 'no-reply' });
      await space.serve({ late: () => 'free' }, { concurrency: 1 });
      expect((await run({ agent: 'late' })).output).toBe('free');
      expect(space.callsTo('late')).toHaveLength(1);
    });

    it.concurrent('is given nothing by the check while it is frozen', async () => {
      await space.post('/v1/agents/iced/freeze', { reason: 'Suspect.' });
      expect(await conform('iced')).toMatchObject({
        code: 1,
        stderr: expect.stringContaining('iced is frozen'),
      });
    });

    it.concurrent('keeps its lease while a handler blocks the event loop', async () => {
      expect((await run({ workflow: 'leased', input: 4 })).output).toEqual({ block: 1 });
    });

    it.concurrent.each(['wait', 'wait-async'])('tells %s of a cancel', async (agent) => {
      const { id } = await space.start({ agent });
      await says(worker, `${id} started`);
      await space.post(`/v1/runs/${id}/cancel`);
      await says(worker, `${id} canceled`);
    });

    it.concurrent('waits for its queue, outlives a connection, and starts no more than it has slots', async () => {
      const proxy = await startProxy(fleet.amqpUrl);
      const own = await serve('slow_agents.py', 'cut', { MUSTER_AMQP_URL: proxy.url });
      await says(own, 'An agent has a queue once it is applied.');
      const cut = await fleet.namespace(`${agents('stubborn')}kind: Agent\nname: slow`, 'cut');
      const input = join(await freshFolder(), 'done');
      const runs = await times(5, () => cut.start({ agent: 'slow', input }));
      const starts = () => own.output().match(/started/g)?.length;
      await eventually(() => expect(starts()).toBe(2));
      proxy.cut();
      await eventually(() => expect(own.output().match(/Consuming muster.cut.agent.slow/g)).toHaveLength(2));
      expect(starts()).toBe(2);
      await writeFile(input, '');
      for (const { id } of runs) expect((await cut.finish(id)).output).toBe(1);
      expect(starts()).toBe(5);
      await proxy.close();
    });

    it.concurrent('drains on SIGTERM: finishes what it can, and hands back the rest at no cost', async () => {
      const drained = await fleet.namespace(agents('slow', 'stubborn'), 'drained');
      const own = await serve('slow_agents.py', 'drained', { MUSTER_SHUTDOWN_GRACE: '2s' });
      const input = join(await freshFolder(), 'done');
      const requests = [
        { agent: 'slow', input },
        { agent: 'slow', input: `${input}-never` },
        { agent: 'stubborn' },
      ];
      const runs = await Promise.all(requests.map((request) => drained.start(request)));
      for (const { id } of runs) await says(own, `${id} started`);
      own.signal('SIGTERM');
      await says(own, 'Stopping.');
      await writeFile(input, '');
      expect([await own.exited, own.output()]).toEqual([0, expect.not.stringContaining('Traceback')]);
      const outcomes = await Promise.all(
        runs.map(async ({ id }) => (await attemptsOf(id, drained))[0].outcome),
      );
      expect(outcomes).toEqual(['completed', 'returned', 'returned']);
      expect((await drained.read('/v1/agents/slow')).instances).toEqual([]);
    });
  });
});
