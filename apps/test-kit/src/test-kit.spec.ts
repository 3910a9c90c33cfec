import { once } from 'node:events';
import { setTimeout as pause } from 'node:timers/promises';
import { defineAgent, TaskError } from 'muster-bus';
import { createTestFleet, runAgent, type TestFleetOptions } from 'muster-bus/testing';
import { z } from 'zod';

const START = new Date('2030-01-01T00:00:00Z');
const HOUR_MS = 3_600_000;
const problems: unknown[] = [];
const ignore = () => undefined;
const logger = {
  debug: ignore,
  info: ignore,
  warn: ignore,
  error: (...entry: unknown[]) => problems.push(entry),
};
afterEach(() => expect(problems.splice(0)).toEqual([]));

const fleetOf = (steps: string, options: TestFleetOptions = {}) =>
  createTestFleet({
    now: START,
    logger,
    ...options,
    yaml: `{ kind: Workflow, name: flow, ttl: 60d, steps: { ${steps} } }\n---\n${options.yaml ?? ''}`,
  });
const FLOW = { workflow: 'flow' };
const hoursTo = (at: Date | string) => Math.round((new Date(at).getTime() - START.getTime()) / HOUR_MS);

describe('a test fleet', () => {
  it('skips a wait of three days, and tells when each handler was called', async () => {
    const fleet = await fleetOf('rest: { wait: { for: 3d } }, mail: { agent: mailer, needs: [rest] }', {
      fakes: { mailer: ({ to }: { to: string }) => `sent to ${to}` },
    });
    expect((await fleet.run({ ...FLOW, input: { to: 'ops' } })).steps.mail?.output).toBe('sent to ops');
    expect(fleet.calls('mailer').map(({ at, input }) => [hoursTo(at), input])).toEqual([[72, { to: 'ops' }]]);
    expect(() => fleet.calls('mailler')).toThrow('Did you mean "mailer"');
    await fleet.stop();
  });

  it('skips exactly as far as it is told, and finishes what falls due at the end', async () => {
    const fleet = await fleetOf('rest: { wait: { for: 30d } }, after: { agent: slow, needs: [rest] }', {
      fakes: { slow: () => pause(5, 'done') },
    });
    const run = await fleet.start(FLOW);
    await fleet.skip('29d23h59m59s');
    expect((await run.view()).state).toBe('working');
    await fleet.skip('1s');
    expect((await run.view()).state).toBe('completed');
    await fleet.skip('30d');
    expect((await run.events()).at(-1)?.type).toBe('run-closed');
  });

  it('takes a signal, and lets a wait that gets none expire', async () => {
    const fleet = await fleetOf('paid: { wait: { signal: paid }, ttl: 2d }');
    const [heard, unheard] = await Promise.all([fleet.start(FLOW), fleet.start(FLOW)]);
    await fleet.skip('1d');
    await heard.signal('paid', { at: START });
    const [first, second] = await Promise.all([heard.wait(), unheard.wait()]);
    expect([first.output, hoursTo(first.closedAt!)]).toEqual([{ paid: { at: START.toISOString() } }, 24]);
    expect([second.error?.code, hoursTo(second.closedAt!)]).toEqual(['ttl-expired', 48]);
  });

  it('stops at a review, for people to decide it or for it to expire', async () => {
    const fleet = await fleetOf('check: { review: { actual: 5, quorum: 2, ttl: 5h } }');
    const run = await fleet.start(FLOW);
    expect(await run.review()).toMatchObject({ step: 'check', actual: 5 });
    await expect(run.decide({ verdict: 'aprove' as any })).rejects.toThrow('Did you mean "approve"');
    await run.decide({ verdict: 'approve' }, { as: { name: 'token:first' } });
    expect((await run.wait()).state).toBe('input-required');
    await run.decide({ verdict: 'approve' }, { as: { name: 'token:second' } });
    expect((await run.wait()).output).toEqual({ check: 5 });
    await expect(run.review()).rejects.toThrow('no open review: it is completed');

    const ignored = await (await fleet.start(FLOW)).closed();
    expect([ignored.error?.code, hoursTo(ignored.closedAt!)]).toEqual(['ttl-expired', 5]);
  });

  it('skips backoffs, and the time that a fake takes, up to its timeout', async () => {
    const fleet = await fleetOf('one: { agent: slow, timeout: 3h, retry: { attempts: 3, backoff: 30s } }', {
      fakes: { slow: (_, { attempt }, { take }) => take(attempt < 3 ? '1d' : '2h').then(() => attempt) },
    });
    const { output, closedAt } = await fleet.run(FLOW);
    expect([output, hoursTo(closedAt!)]).toEqual([{ one: 3 }, 8]);
  });

  it('does not jump while a real handler works, and does while its task is suspended', async () => {
    const real = defineAgent({
      name: 'real',
      async run(input: number, task) {
        await task.step('work', () => pause(5));
        await task.sleep('rest', '10h');
        return input * 2;
      },
    });
    const fleet = await fleetOf('each: { agent: real, forEach: [1, 2, 3], input: "${{ item }}" }', {
      agents: [real],
    });
    const { steps, closedAt } = await fleet.run(FLOW);
    expect([steps.each, hoursTo(closedAt!)]).toMatchObject([{ output: [2, 4, 6], attempts: 3 }, 10]);
  });

  it("skips a gate's rate limit", async () => {
    const fleet = await fleetOf('each: { agent: paced, forEach: [1, 2, 3, 4, 5] }', {
      yaml: '{ kind: RateLimit, name: slow, tasksPerMinute: 1 }\n---\n{ kind: Agent, name: paced, rate: slow }',
      fakes: { paced: () => null },
    });
    expect((await fleet.run(FLOW)).state).toBe('completed');
    expect(Math.round((fleet.now.getTime() - START.getTime()) / 60_000)).toBe(4);
  });

  it("holds a fake to the real agent's contract, and names an agent that nobody plays", async () => {
    const contract = { name: 'count', version: '1.0.0', output: z.number() };
    const fleet = await createTestFleet({
      yaml: '{ kind: Agent, name: forgotten }',
      agents: [defineAgent({ name: 'count', contract, run: () => 1 })],
      fakes: { count: () => 'one' },
    });
    expect((await fleet.run({ agent: 'count' })).error?.code).toBe('contract-breach');
    expect((await fleet.run({ agent: 'forgotten' })).error?.message).toContain(
      'Add it to agents or to fakes',
    );
  });

  it('reads a folder, and starts no schedule and calls no webhook unasked', async () => {
    const options = {
      files: new URL('../../../test/cli/fleet', import.meta.url),
      fakes: { echo: () => null, variable: () => null, failing: () => null, tick: () => null },
      yaml: `{ kind: Schedule, name: daily, cron: '0 9 * * *', agent: tick }
---
{ kind: Webhook, name: hook, url: 'http://127.0.0.1:1/', events: [run-closed] }`,
    };
    for (const [schedules, hours] of [
      [false, []],
      [true, [9, 33, 57]],
    ] as const) {
      const fleet = await fleetOf('one: { agent: tick }', { ...options, schedules });
      await fleet.skip('3d');
      expect(fleet.calls().map(({ at }) => hoursTo(at))).toEqual(hours);
      expect((await fleet.start({ workflow: 'signalled' })).id).toMatch(/^[\da-f]{24}$/);
    }
  });

  it('signals a handler on a cancel and on a stop', async () => {
    const reasons: string[] = [];
    const fleet = await fleetOf('one: { agent: slow }', {
      fakes: { slow: (_, task, { take }) => take('30m').then(() => reasons.push(task.signal.reason?.code)) },
    });
    const [run] = [await fleet.start(FLOW), await fleet.start(FLOW)];
    await fleet.skip('1m');
    await run.cancel();
    await fleet.skip('10s');
    await fleet.stop();
    expect(reasons).toEqual(['canceled', 'unavailable']);
  });

  it('says what is wrong with its options', async () => {
    await expect(fleetOf('one: { agent: nobody }')).rejects.toThrow(/yaml, line 1.*Unknown agent "nobody"/);
    await expect(createTestFleet({ fakes: { one: 1 as any } })).rejects.toThrow('must be a function');
    await expect(createTestFleet({ files: 'no-such.yaml' })).rejects.toThrow('there is no such file');
    const fleet = await createTestFleet({});
    await expect(fleet.skip('3 days')).rejects.toThrow('"3 days"');
    await expect(fleet.start({ workflow: 'none' })).rejects.toMatchObject({ code: 'unknown-workflow' });
  });
});

describe('one handler alone', () => {
  const agentOf = (run: (input: any, task: any) => unknown) => defineAgent({ name: 'alone', run });

  it('gives all that it said, and skips the steps that are saved', async () => {
    const agent = agentOf(async (input, task) => {
      task.progress('begun');
      task.spend({ inputTokens: 3 });
      task.declare({ confidenceScore: 0.5 });
      const { id } = await task.topics.publish('news', 'orders.paid', input);
      return [await task.step('old', () => 'anew'), await task.step('new', () => START), id, task.attempt];
    });
    expect(await runAgent(agent, 7, { saved: { old: 'kept' }, attempt: 2 })).toEqual({
      state: 'completed',
      output: ['kept', START.toISOString(), 'news', 2],
      progress: ['begun'],
      usage: { inputTokens: 3 },
      declaration: { confidenceScore: 0.5 },
      saved: { old: expect.anything(), new: expect.anything() },
      calls: [{ op: 'topic.publish', args: { topic: 'orders.paid', body: 7 } }],
    });
  });

  it('suspends for a request, unless it has the answer', async () => {
    const agent = agentOf(async (_, task) => (await task.ask('may-i', 'Refund?')).output);
    expect(await runAgent(agent, null)).toMatchObject({
      state: 'suspended',
      requests: { 'may-i': { type: 'ask', question: 'Refund?' } },
    });
    const answers = { 'may-i': { state: 'completed', output: 'Yes' } } as const;
    expect((await runAgent(agent, null, { answers })).output).toBe('Yes');
  });

  it.each([
    [() => Promise.reject(new TaskError('No.', { code: 'declined', retryable: false })), 'declined', false],
    [() => new Map(), 'invalid-reply', false],
    [(_: unknown, task: any) => once(task.signal, 'abort'), 'timeout', true],
  ])('fails as it would in a fleet: %#', async (run, code, retryable) => {
    const outcome = await runAgent(agentOf(run), null, { timeoutMs: code === 'timeout' ? 5 : 60_000 });
    expect(outcome).toMatchObject({ state: 'failed', error: { code }, retryable });
  });

  it('hands off, and is canceled by a signal', async () => {
    const { handoff } = await runAgent(
      agentOf((input, task) => task.handoff('billing', input)),
      1,
    );
    expect(handoff).toEqual({ to: 'billing', input: 1 });

    const stop = new AbortController();
    let reason: unknown;
    const agent = agentOf(async (_, task) => {
      stop.abort();
      await once(task.signal, 'abort');
      reason = task.signal.reason.code;
    });
    expect([(await runAgent(agent, null, { signal: stop.signal })).state, reason]).toEqual([
      'canceled',
      'canceled',
    ]);
  });
});
