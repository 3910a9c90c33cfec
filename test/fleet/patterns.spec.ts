import { once } from 'node:events';
import { connect } from 'amqplib';
import { MusterClient, TaskError } from 'muster-bus';
import { stopAll, User } from '../cli/cli.fixture.js';
import { metric } from '../support/api.js';
import { eventually } from '../support/eventually.js';
import { agents, echo, type RealFleet, realFleet } from '../support/real-fleet.js';

let fleet: RealFleet;
let user: User;
let connection: Awaited<ReturnType<typeof connect>>;
beforeAll(async () => {
  [fleet, user] = await Promise.all([realFleet(), User.create()]);
  connection = await connect(fleet.amqpUrl, { noDelay: true });
}, 120_000);
afterAll(async () => {
  await Promise.all([stopAll(), connection.close()]);
  await fleet.stop();
});

/** A namespace whose workflow `flow` has this one step, named `work`. */
async function spaceWith(names: string[], step: string, more = '') {
  const space = await fleet.namespace(
    `${agents(...names)}{ kind: Workflow, name: flow, steps: { work: ${step} }, output: "\${{ steps.work.output }}" }\n---\n${more}`,
  );
  const { url, name: namespace } = space;
  const { token } = fleet.processes;
  const env = { MUSTER_URL: url, MUSTER_TOKEN: token, MUSTER_NAMESPACE: namespace };
  return {
    ...space,

    client: new MusterClient({ url, token, namespace }),
    run: async (input: unknown = null) => space.finish((await space.start({ workflow: 'flow', input })).id),
    reviewOf: async (run: string) => (await space.read(`/v1/reviews?run=${run}`)).items[0],
    counted: async (name: string, labels = {}) =>
      metric(await space.metrics(), `muster_${name}_total`, { muster_namespace: namespace, ...labels }),

    /** All that a command that must succeed prints. */
    async muster(...args: string[]): Promise<string> {
      const { code, stdout, stderr } = await user.muster(args, { env });
      if (code !== 0) throw new Error(`muster ${args.join(' ')} exited ${code}:\n${stderr}`);
      return stdout + stderr;
    },

    /** A plain consumer, which answers each task with these replies. Gives all that the broker delivered to it. */
    async consume(agent: string, replies: (task: any) => object[]): Promise<string[]> {
      const channel = await connection.createChannel();
      const delivered: string[] = [];
      const hear = (message: any) => {
        const task = JSON.parse(message.content.toString());
        delivered.push(message.content.toString() + JSON.stringify(message.properties));
        for (const reply of replies(task)) {
          const body = Buffer.from(JSON.stringify({ id: task.id, token: task.token, ...reply }));
          channel.publish('muster.replies', message.properties.replyTo, body);
        }
      };
      await channel.consume(`muster.${namespace}.agent.${agent}`, hear, { noAck: true });
      return delivered;
    },
  };
}

const result = (output: unknown) => [{ type: 'result', output }];

describe('handoffs', () => {
  test.each([
    ['the same input', 0, 'went round in a loop, with the same input: a → b → a → b.', 3],
    ['new input each time', 1, 'used all its 4 hops: a → b → a → b → a → b.', 5],
  ])(
    'two agents that always pass each other %s are stopped, and the reason shows the loop',
    async (_, growth, why, handoffs) => {
      const space = await spaceWith(['a', 'b'], '{ crew: { members: [a, b], maxHops: 4 } }');
      await space.serve({ a: (count, task) => task.handoff('b', count + growth) });
      await space.consume('b', ({ input }) => [{ type: 'handoff', to: 'a', input: input + growth }]);
      expect((await space.run(0)).error).toEqual({
        code: 'hop-limit',
        message: expect.stringContaining(why),
      });
      expect(await space.counted('handoffs')).toBe(handoffs);
      expect(await space.counted('attempts', { outcome: 'handed-off' })).toBe(handoffs);
      await space.emptied();
    },
  );

  test('a handoff to a misspelt name is refused to its sender, with the nearest name', async () => {
    const space = await spaceWith(['writer', 'reviewer'], '{ crew: { members: [writer, reviewer] } }');
    await space.serve({
      async writer(_, task) {
        const { code, message } = await task.handoff('reviwer').catch(echo);
        await task.handoff('reviewer', { code, message });
      },
      reviewer: echo,
    });
    expect((await space.run()).output).toEqual({
      code: 'unknown-agent',
      message: expect.stringContaining('Did you mean "reviewer"?'),
    });
    expect(space.callsTo('writer')).toHaveLength(1);
    expect(await space.counted('handoffs_refused', { from: 'writer', code: 'unknown-agent' })).toBe(1);
    expect(await space.metrics()).not.toContain('reviwer');
  });

  test('a refused handoff that is not mended fails the run: neither a success nor a hang', async () => {
    const space = await spaceWith(['writer', 'reviewer'], '{ crew: { members: [writer, reviewer] } }');
    await space.serve({ writer: (_, task) => task.handoff('reviwer'), reviewer: echo });
    expect(await space.run()).toMatchObject({
      state: 'failed',
      error: { code: 'unknown-agent', message: expect.stringContaining('Did you mean "reviewer"?') },
    });
    expect(space.callsTo('reviewer')).toEqual([]);
    await space.emptied();
  });
});

test('a planner that always wants one more round stops at its bound, and gets only the rounds that are granted', async () => {
  const space = await spaceWith(
    ['planner', 'digger'],
    '{ cycle: { planner: planner, roster: [digger], maxRounds: 2 } }',
  );
  await space.serve({
    planner: ({ round }) => ({ tasks: [{ key: 'dig', agent: 'digger', input: round }] }),
    digger: () => Promise.reject(new TaskError('It broke.', { retryable: false })),
  });
  const { id } = await space.run();
  const first = await space.reviewOf(id);
  expect(first).toMatchObject({ reason: 'round-limit', message: expect.stringContaining('after round 2') });
  expect(await space.muster('reviews', 'show', first.id)).toMatch(
    /PLANNED TASKS\n.*\ndig +digger +2\n[^]*dig +digger +agent-error: .*It broke/,
  );

  await space.muster('reviews', 'approve', first.id, '--rounds', '1');
  await space.finish(id);
  await space.client.decide((await space.reviewOf(id)).id, { verdict: 'reject', reason: 'Enough.' });
  expect((await space.closed(id)).error.code).toBe('round-limit');
  expect(space.callsTo('planner').map(({ input }) => input.round)).toEqual([1, 2, 3]);
  expect(await space.counted('cycle_escalations', { planner: 'planner', reason: 'round-limit' })).toBe(2);
});

test("a person can raise a run's budget by tokens and dollars", async () => {
  const flow = `kind: Workflow
name: dear
budget: { tokens: 100, costUsd: 1 }
steps:
  first: { agent: spender }
  second: { agent: spender, needs: [first], onFailure: escalate }`;
  const space = await spaceWith(['spender'], '{ agent: spender }', flow);
  await space.serve({ spender: (_, task) => task.spend({ inputTokens: 100, costUsd: 1 }) });
  const { id } = await space.finish((await space.start({ workflow: 'dear' })).id);
  await space.muster(
    'reviews',
    'approve',
    (await space.reviewOf(id)).id,
    '--tokens',
    '500',
    '--cost-usd',
    '2.50',
  );
  expect(await space.closed(id)).toMatchObject({ state: 'completed', budget: { tokens: 600, costUsd: 3.5 } });
  expect(await space.muster('trace', id)).toMatch(
    /approved.*granted 500 tokens, \$2\.5\)\n.*budget raised to 600 tokens, \$3\.5/,
  );
});

test('a silent voter misses the deadline, and helps no majority', async () => {
  const space = await spaceWith(
    ['ayes', 'noes', 'silent'],
    '{ vote: { agents: [ayes, noes, silent], deadline: 2s } }',
  );
  await space.consume('ayes', () => result('yes'));
  await space.consume('noes', ({ input }) => result(input));
  const ignored = await space.consume('silent', () => []);
  const [split, agreed] = await Promise.all([space.run('no'), space.run('yes')]);

  expect(split.error).toEqual({ code: 'no-consensus', message: expect.stringContaining('1 gave no vote') });
  expect(ignored.join()).toContain(split.id);
  expect(agreed.output).toMatchObject({ decision: 'yes', achievedMajority: 2 / 3 });
  expect(await space.muster('trace', split.id)).toMatch(
    /silent gave no vote: ttl-expired\n.*no decision.* 1 of 3 votes/,
  );
  expect(await space.counted('votes', { outcome: 'decided' })).toBe(1);
  expect(await space.counted('votes', { outcome: 'no-consensus' })).toBe(1);
  expect(await space.counted('votes_missed', { agent: 'silent' })).toBe(1);
  await space.emptied();
});

test('held-out checks reach neither the author nor any view, however the verifier repeats them', async () => {
  const SECRET = 'the-total-is-4711';
  const verify = `{ objective: Add up., artefact: "\${{ output }}", verifiers: [auditor], checks: [{ check: ${SECRET}, hint: Add again. }] }`;
  const space = await spaceWith(
    ['author', 'auditor'],
    `{ agent: author, retry: { backoff: 1ms }, verify: ${verify} }`,
  );
  const delivered = await space.consume('author', ({ feedback }) => [
    { type: 'progress', data: 'adding' },
    ...result(feedback ? 'right' : 'wrong'),
  ]);
  await space.serve({
    async auditor({ artefact, checks: [check] }, task) {
      task.progress(check);
      await task.step(check, () => check);
      if (space.callsTo('auditor').length === 1) throw Object.assign(new Error(check), { code: check });
      task.declare({ sourceVersion: check });
      const pass = artefact === 'right';
      return { score: pass ? 1 : 0, pass, failed: pass ? [] : [0], feedback: check };
    },
  });
  const run = await space.run();
  expect(run.output).toBe('right');
  expect(delivered).toEqual([expect.any(String), expect.stringContaining('"hints":["Add again."]')]);

  const path = `/v1/runs/${run.id}`;
  const asStream = { accept: 'text/event-stream' };
  const views = {
    delivered,
    run,
    events: await space.events(run.id),
    eventStream: (await space.get(`${path}/events`, asStream)).body,
    notAsked: await space.read(`${path}/events?heldOut=false`),
    tasks: await space.read(`${path}/tasks`),
    progress: await space.read(`${path}/stream`),
    metrics: await space.metrics(),
  };
  expect(views.progress).toContain('adding');
  expect(JSON.stringify([views.eventStream, views.tasks])).toMatch(/\[held out\].*\[held out\]/);
  const leaks = Object.entries(views).flatMap(([name, view]) =>
    (JSON.stringify(view).match(new RegExp(`.{0,60}${SECRET}`, 'g')) ?? []).map(
      (place) => `${name}: ${place}`,
    ),
  );
  expect(leaks).toEqual([]);

  expect(JSON.stringify(await space.client.events(run.id, { heldOut: true }))).toContain(SECRET);
  expect(await space.muster('trace', run.id, '--held-out', '--follow')).toMatch(
    new RegExp(`was given .*${SECRET}[^]*answered .*${SECRET}`),
  );
  expect(await space.counted('verdicts', { agent: 'auditor', verdict: 'fail' })).toBe(1);
  expect(await space.counted('verdicts', { agent: 'auditor', verdict: 'pass' })).toBe(1);
});

describe('an interrupt from the command line', () => {
  test('aborts a running task, which starts again with the instructions at no cost', async () => {
    const space = await spaceWith(['writer'], '{ agent: writer, lease: 3s, retry: { attempts: 1 } }');
    await space.serve({
      writer: (_, { instructions, signal }) =>
        instructions.length > 0 ? instructions : once(signal, 'abort'),
    });
    const { id } = await space.start({ workflow: 'flow' });
    const { signal } = await eventually(() => space.callsTo('writer')[0]!.task);
    await space.muster(
      'interrupt',
      id,
      '--reason',
      'Too long.',
      '--step',
      'work',
      '--instructions',
      '{"words":50}',
    );

    expect(await space.closed(id)).toMatchObject({
      output: [{ words: 50 }],
      steps: { work: { attempts: 1 } },
    });
    await eventually(() => expect(signal.aborted).toBe(true));
    expect(await space.muster('trace', id)).toMatch(
      /work +interrupted.*: Too long\.\n.*work +instructed: \{"words":50\}/,
    );
    expect(await space.counted('interrupts', { agent: 'writer' })).toBe(1);
    expect(await space.counted('attempts', { outcome: 'interrupted' })).toBe(1);
  });

  test("closes a suspended task's requests, and leaves it waiting for a person's words", async () => {
    const space = await spaceWith(['writer'], '{ agent: writer }');
    await space.serve({
      async writer(_, task) {
        const { error } = await task.waitFor('source', 'source');
        const { output } = await task.ask('tone', 'Formal or casual?');
        return [error.code, task.instructions, output];
      },
    });
    const { id } = await space.start({ workflow: 'flow' });
    await eventually(async () => expect(await space.counted('attempts', { outcome: 'suspended' })).toBe(1));
    const told = await space.muster('interrupt', id, '--reason', 'No source will come.');
    await space.muster('reviews', 'answer', /reviews answer (\S+) TEXT/.exec(told)![1]!, 'Do without.');

    await space.finish(id);
    const question = await space.reviewOf(id);
    expect(await space.muster('reviews', 'show', question.id)).toMatch(
      /QUESTION\nFormal or casual\?\n[^]*Answer yes/,
    );
    await space.client.decide(question.id, { verdict: 'correct', output: 'Casual.' });
    expect((await space.closed(id)).output).toEqual(['interrupted', ['Do without.'], 'Casual.']);
    expect(await space.counted('attempts')).toBe(3);
    expect(await space.counted('task_requests', { agent: 'writer', type: 'wait' })).toBe(1);
    expect(await space.counted('task_requests', { agent: 'writer', type: 'ask' })).toBe(1);
    expect(await space.counted('reviews_opened', { reason: 'question' })).toBe(1);
  });
});
