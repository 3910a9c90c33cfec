import { createHmac } from 'node:crypto';
import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';
import { TaskError } from '#contracts';
import { eventually } from '../support/eventually.js';
import { listenOnLoopback } from '../support/loopback.js';
import { api, metric } from '../support/process-fleet.js';
import { agents, broken, echo, never, type RealFleet, realFleet, times } from '../support/real-fleet.js';

const SECRET = 'a-secret-for-this-test-only';
let fleet: RealFleet;
beforeAll(async () => {
  fleet = await realFleet({
    replicas: 2,
    env: { MUSTER_WEBHOOK_SECRET: SECRET, MUSTER_WEBHOOK_ALLOW: 'loopback' },
  });
}, 120_000);
afterAll(() => fleet.stop());

afterEach(async () => {
  for (const { url } of fleet.watchdogs)
    expect(metric(await api(url).metrics(), 'muster_watchdog_repairs_total')).toBe(0);
});

it('holds a ceiling of 10 exactly, under 200 submissions at once through two coordinators', async () => {
  const space = await fleet.namespace(
    `${agents('absent')}kind: Workflow\nname: scarce\nmaxOpenRuns: 10\nsteps: { one: { agent: absent } }`,
  );
  const submit = () => times(200, (index) => space.apis[index % 2]!.post('/v1/runs', { workflow: 'scarce' }));
  const answers = await submit();
  const accepted = answers.filter(({ status }) => status === 201).map(({ body }) => body.id);
  const refused = answers.filter(({ status }) => status === 429);
  expect([accepted.length, refused.length]).toEqual([10, 190]);
  for (const { headers, body } of refused) {
    expect([headers.get('retry-after'), body.code, body.stalest.length]).toEqual(['1', 'ceiling-reached', 5]);
    expect(accepted).toEqual(expect.arrayContaining(body.stalest));
  }
  await space.post(`/v1/runs/${accepted[0]}/cancel`);
  expect((await submit()).filter(({ status }) => status === 201)).toHaveLength(1);
});

it('has every count at 0 after 50 tasks end by every route, a killed coordinator among them, and then starts exactly 2 of 3', async () => {
  const space =
    await fleet.namespace(`kind: Agent\nname: pair\nceiling: 2\nbreaker: false\ntimeout: 400ms\nretry: { attempts: 2, backoff: 10ms }
---
kind: Agent\nname: mortal\nceiling: 2\nlease: 1s\nretry: { attempts: 1 }
---
kind: Workflow\nname: slow\nsteps: { one: { agent: pair, timeout: 1h } }`);
  const seen = new Set<string>();
  const routes: Record<string, (task: any) => unknown> = {
    succeed: () => 'fine',
    fail: broken,
    refuse: () => Promise.reject(new TaskError('Never.', { retryable: false })),
    overflow: () => 'x'.repeat(5 * 1024 * 1024),
    later: ({ run }) =>
      seen.has(run) || (seen.add(run), Promise.reject(new TaskError('Later.', { retryAfterMs: 20 }))),
    hang: never,
    cancel: ({ run }) => space.apis[1]!.post(`/v1/runs/${run}/cancel`).then(never),
    expire: never,
  };
  await space.serve({ pair: (input, task) => (routes[input] ?? never)(task) });
  const mortal = await space.serve({ mortal: () => mortal.bus.close().then(never) });

  const names = Object.keys(routes);
  const runs = await times(48, (index) => {
    const input = names[index % names.length];
    return space.start({ agent: 'pair', input, ttl: input === 'expire' ? '300ms' : undefined });
  });
  runs.push(await space.start({ agent: 'mortal' }), await space.start({ agent: 'pair', delay: '1h' }));
  await space.post(`/v1/runs/${runs.at(-1).id}/cancel`);
  await (await fleet.coordinators[0]!.restart()).ready();

  const ends = await Promise.all(
    runs.map(async ({ id }) => (await space.finish(id)).error?.code ?? 'completed'),
  );
  expect(new Set(ends)).toEqual(
    new Set([
      'completed',
      'agent-error',
      'payload-too-large',
      'timeout',
      'canceled',
      'ttl-expired',
      'lease-lapsed',
    ]),
  );
  await space.emptied();
  expect((await space.read('/v1/status')).timers).toBe(0);

  await times(3, () => space.start({ workflow: 'slow', input: 'slow' }));
  await eventually(() =>
    expect(space.callsTo('pair').filter(({ input }) => input === 'slow')).toHaveLength(2),
  );
  expect(await space.read('/v1/agents/pair')).toMatchObject({
    inFlight: 2,
    waiting: 1,
    blockedBy: 'ceiling',
  });
}, 120_000);

it('opens the breaker of one agent in four, bounds its calls, lets the others finish, alerts once, and recovers by itself', async () => {
  const posts: { headers: any; body: string }[] = [];
  const receiver = createServer((request, response) => {
    void text(request).then((body) =>
      response.writeHead(posts.push({ headers: request.headers, body }) === 1 ? 500 : 204).end(),
    );
  });
  const origin = await listenOnLoopback(receiver);
  const space = await fleet.namespace(`${agents('one', 'two', 'three')}kind: Agent
name: sick
breaker: { cooldown: 2s }
retry: { attempts: 20, backoff: 10ms }
---
kind: Webhook
name: on-call
url: ${origin}/alerts
events: [incident-opened]`);
  let isSick = true;
  await space.serve(
    { one: echo, two: echo, three: echo, sick: (input) => (isSick ? broken() : input) },
    { concurrency: 2 },
  );

  const sick = await times(100, (input) => space.start({ agent: 'sick', input }));
  await eventually(async () => expect((await space.read('/v1/agents/sick')).breaker).not.toBe('closed'));
  const healthy = await times(90, async (index) =>
    space.finish((await space.start({ agent: ['one', 'two', 'three'][index % 3] })).id),
  );
  expect(healthy.every(({ state }) => state === 'completed')).toBe(true);
  await eventually(() => expect(posts).toHaveLength(2));
  expect(space.callsTo('sick').length).toBeLessThan(30);

  isSick = false;
  for (const { id, input } of sick) expect((await space.finish(id)).output).toBe(input);
  expect((await space.read('/v1/agents/sick')).breaker).toBe('closed');
  expect((await space.read('/v1/incidents')).items).toMatchObject([
    { firstCause: { agent: 'sick', code: 'agent-error' } },
  ]);

  receiver.close();
  expect(new Set(posts.map(({ headers }) => headers['webhook-id'])).size).toBe(1);
  const { headers, body } = posts[1]!;
  const signature = createHmac('sha256', SECRET)
    .update(`${headers['webhook-id']}.${headers['webhook-timestamp']}.${body}`)
    .digest('base64');
  expect(headers['webhook-signature']).toBe(`v1,${signature}`);
  expect(JSON.parse(body)).toMatchObject({
    type: 'incident-opened',
    namespace: space.name,
    data: { agents: ['sick'] },
  });
}, 120_000);

it('fires every deadline and every scheduled time once, with two watchdogs of which one is killed', async () => {
  const space = await fleet.namespace(`${agents('after')}kind: Workflow
name: nap
steps:
  sleep: { wait: { for: "\${{ input }}ms" } }
  wake: { agent: after, needs: [sleep] }
---
kind: Workflow
name: beat
steps: { one: { script: 1 } }
---
kind: Schedule
name: pulse
cron: "* * * * * *"
overlap: allow
workflow: beat`);
  await space.serve({ after: echo });
  const naps = await times(100, (index) => space.start({ workflow: 'nap', input: 500 + index * 40 }));
  await eventually(() => expect(space.callsTo('after').length).toBeGreaterThan(10));
  await fleet.watchdogs[0]!.kill();

  for (const { id } of naps) {
    expect((await space.finish(id)).state).toBe('completed');
    const events = (await space.events(id)).filter(({ node }) => node === 'sleep');
    expect(events.map(({ type }) => type)).toEqual(['step-opened', 'timer-set', 'step-closed']);
    expect(Date.parse(events[2].at)).toBeGreaterThanOrEqual(events[1].data.dueAtMs);
  }
  expect(space.callsTo('after')).toHaveLength(100);

  await eventually(async () =>
    expect((await space.read('/v1/schedules')).items[0].recent.length).toBeGreaterThan(2),
  );
  const [{ recent }] = (await space.read('/v1/schedules')).items;
  expect(new Set(recent.map(({ at }: any) => at)).size).toBe(recent.length);
  await space.delete('/v1/definitions/schedule/pulse');
  await space.emptied();
  const beats = (await space.read('/v1/runs?workflow=beat')).items.map(({ id }: any) => id);
  expect(beats).toEqual(expect.arrayContaining(recent.map(({ run }: any) => run)));
  await fleet.watchdogs[0]!.restart();
}, 120_000);
