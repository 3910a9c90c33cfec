import { readFile } from 'node:fs/promises';
import { createServer } from 'node:http';
import { json } from 'node:stream/consumers';
import { User } from '../cli/cli.fixture.js';
import { metric } from '../support/api.js';
import { eventually } from '../support/eventually.js';
import { listenOnLoopback } from '../support/loopback.js';
import { agents, echo, type RealFleet, realFleet, times } from '../support/real-fleet.js';

const FLOWS = `${agents('a', 'b')}kind: Workflow
name: pair
steps:
  one: { agent: a }
  two: { agent: b, input: "\${{ steps.one.output }}" }
---
kind: Workflow
name: wide
steps: { each: { workflow: pair, forEach: "\${{ input }}", input: "\${{ item }}", concurrency: 10 } }`;
const why = { reason: 'Look.' };
const env = {
  MUSTER_FREEZE_REMINDER: '1s',
  MUSTER_WEBHOOK_SECRET: 'secret',
  MUSTER_WEBHOOK_ALLOW: 'loopback',
};

let fleet: RealFleet;
beforeAll(async () => (fleet = await realFleet({ replicas: 2, env })), 120_000);
afterAll(() => fleet.stop());

it.each(['run', 'agent', 'namespace'])(
  'under load on two coordinators, clears no attempt after the commit of a freeze of the %s',
  async (scope) => {
    const space = await fleet.namespace(FLOWS);
    const items = Array.from({ length: 30 }, (_, item) => item);
    const roots = await times(4, (at) => space.apis[at % 2]!.start({ workflow: 'wide', input: items }));
    const path = { run: `runs/${roots[0].id}`, agent: 'agents/b', namespace: 'namespace' }[scope];
    const isCovered = ({ id, parent }: any) => scope !== 'run' || [id, parent].includes(roots[0].id);
    const covered = async () => (await space.read('/v1/runs?limit=1000')).items.filter(isCovered);
    const cleared = async () => {
      const tasks = await Promise.all(
        (await covered()).map(({ id }: any) => space.read(`/v1/runs/${id}/tasks`)),
      );
      return tasks
        .flatMap(({ items }) => items)
        .filter(({ agent }) => scope !== 'agent' || agent === 'b')
        .flatMap(({ attempts }) => attempts.filter(({ ackedAt }: any) => ackedAt));
    };
    const { promise: answer, resolve } = deferred();
    let calls = 0;
    const work = (input: unknown) => {
      if (++calls === 30) resolve(space.apis[1]!.post(`/v1/${path}/freeze`, why));
      return input;
    };
    await space.serve({ a: work, b: work });

    expect((await answer).status).toBe(200);
    const answeredAt = Date.now();
    await eventually(async () =>
      expect(await space.read('/v1/status')).toMatchObject({ slots: 0, outbox: 0 }),
    );
    const before = await cleared();
    expect(before.length).toBeLessThan(scope === 'run' ? 60 : scope === 'agent' ? 120 : 240);
    expect(before.filter(({ ackedAt }) => Date.parse(ackedAt) > answeredAt)).toEqual([]);
    // The trace says the same without a clock: nothing is acked once a run has recorded the freeze.
    for (const { id } of await covered()) {
      const events = await space.events(id);
      const frozen = events.find(({ type }) => type === 'run-frozen' || type === 'task-frozen');
      expect(events.filter(({ type, seq }) => type === 'task-acked' && seq > frozen?.seq)).toEqual([]);
    }

    await space.post(`/v1/${path}/resume`, why);
    for (const { id } of roots) expect((await space.closed(id)).state).toBe('completed');
    expect(calls).toBe(240);
    await space.emptied();
  },
  120_000,
);

function deferred() {
  let resolve!: (value: unknown) => void;
  const promise = new Promise<any>((settle) => (resolve = settle));
  return { promise, resolve };
}

it('reminds by a webhook, a log line and a metric, and refuses what makes no sense', async () => {
  const heard: any[] = [];
  const receiver = createServer((request, response) => {
    void json(request).then((body) => response.end(String(heard.push(body))));
  });
  const url = await listenOnLoopback(receiver);
  const space = await fleet.namespace(
    `${FLOWS}\n---\nkind: Webhook\nname: hook\nurl: ${url}\nevents: [freeze-reminder]`,
  );
  await space.post('/v1/agents/a/freeze', why);

  const [open, closed] = await times(2, () => space.start({ workflow: 'pair' }));
  await space.post(`/v1/runs/${closed.id}/cancel`);
  for (const [path, body, code] of [
    [`runs/${open.id}/freeze`, {}, 'reason-required'],
    [`runs/${open.id}/freeze`, { ...why, ttl: '0s' }, 'invalid-request'],
    [`runs/${open.id}/resume`, { reason: ' ' }, 'reason-required'],
    [`runs/${open.id}/takeover`, { step: 'one', action: 'skip' }, 'not-frozen'],
    [`runs/${open.id}/takeover`, { step: 'one', action: 'supply' }, 'invalid-request'],
    [`runs/${closed.id}/freeze`, why, 'run-closed'],
    [`runs/${'f'.repeat(24)}/freeze`, why, 'not-found'],
    ['agents/c/freeze', why, 'unknown-agent'],
    ['agents/c/resume', why, 'unknown-agent'],
  ] as const)
    expect([path, (await space.post(`/v1/${path}`, body)).body.code]).toEqual([path, code]);
  expect((await space.post('/v1/namespace/freeze', why, { 'muster-namespace': 'typo' })).status).toBe(404);

  await eventually(() =>
    expect(heard[0]).toMatchObject({ type: 'freeze-reminder', data: { target: 'a', ...why } }),
  );
  receiver.close();
  const metrics = (await Promise.all(space.apis.map((api) => api.metrics()))).join('\n');
  expect(metric(metrics, 'muster_freeze_reminders_total', { muster_namespace: space.name })).toBeGreaterThan(
    0,
  );
  expect(metric(metrics, 'muster_evidence_sealed_total', { muster_namespace: space.name })).toBe(1);
  expect(fleet.coordinators.map((one) => one.output()).join()).toContain('A freeze still stands.');
  await space.post('/v1/agents/a/resume', why);
}, 60_000);

it('is frozen, taken over, compared, resumed and verified from the command line', async () => {
  const [space, user] = await Promise.all([fleet.namespace(FLOWS), User.create()]);
  const where = {
    env: { MUSTER_URL: space.url, MUSTER_TOKEN: fleet.processes.token, MUSTER_NAMESPACE: space.name },
  };
  const muster = (line: string) => user.muster(line.split(' '), where);
  const { promise: answer, resolve } = deferred();
  await space.serve({ a: () => answer, b: echo });
  const { id } = await space.start({ workflow: 'pair', input: 100 });
  await eventually(() => expect(space.callsTo('a')).toHaveLength(1));

  const [, freeze] = /evidence export (\d+)/.exec((await muster(`freeze ${id} --reason Look`)).stdout)!;
  resolve({ total: 100 });
  await eventually(async () =>
    expect(await space.events(id)).toContainEqual(expect.objectContaining({ type: 'step-held' })),
  );
  await muster(`takeover supply ${id} one --output {"total":100,"fee":12}`);
  expect((await space.post(`/v1/runs/${id}/resume`, why)).body.code).toBe('comparison-required');
  const [compared] = await Promise.all([
    muster(`takeover compare ${id}`),
    muster(`evidence export ${freeze} --out e.json`),
  ]);
  expect(compared.stdout).toMatch(/^\/fee +12 +\(none\)$/m);
  expect((await muster(`resume ${id} --reason Mended`)).stdout).toMatch(/^Resumed|is completed/);
  expect((await space.closed(id)).output.two).toEqual({ total: 100, fee: 12 });
  expect((await space.read('/v1/actions')).items.map(({ action }: any) => action)).toEqual(
    expect.arrayContaining(['freeze-run', 'take-over', 'compare-takeover', 'resume-run']),
  );

  const text = await readFile(`${user.folder}/e.json`, 'utf8');
  const { publicKey } = await space.read('/v1/evidence/key');
  const [resaved, changed] = await Promise.all([
    user.muster(['evidence', 'verify', '-'], { stdin: `\ufeff${text.replaceAll('\n', '\r\n')}` }),
    user.muster(['evidence', 'verify', '-', '--key', publicKey], { stdin: text.replace('Look', 'Lock') }),
  ]);
  expect(resaved).toMatchObject({ code: 0, stdout: expect.stringContaining('does not prove who sealed it') });
  expect(changed).toMatchObject({ code: 1, stderr: expect.stringContaining('has been changed') });
}, 120_000);
