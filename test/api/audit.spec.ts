import { MusterClient, type MusterError } from 'muster-bus';
import { sha256 } from '#contracts';
import { metric } from '../support/api.js';
import { eventually } from '../support/eventually.js';
import { type Fleet, startFleet, TOKEN } from './fleet.fixture.js';

let fleet: Fleet;
beforeAll(async () => {
  fleet = await startFleet();
}, 120_000);
afterAll(() => fleet.stop());

const clientOf = (namespace = 'default') =>
  new MusterClient({ url: fleet.coordinator.url, token: TOKEN, namespace });

const JOB = `
- { kind: Contract, name: job, version: 1.0.0, input: { type: number } }
- { kind: Agent, name: echo, description: Does the job., serves: [job@1] }
- { kind: Workflow, name: inner, steps: { work: { contract: job@1 } }, output: "\${{ steps.work.output }}" }
- { kind: Workflow, name: job, steps: { all: { workflow: inner } }, output: { z: "\${{ steps.all.output }}", a: é } }
`;

test('a shadow that never fails wins its trial and is promoted, while the real runs see none of it', async () => {
  const client = clientOf();
  const definitions = `${JOB}
- { kind: Agent, name: broken, serves: [job@1], breaker: false, retry: { attempts: 1 } }
- kind: Route
  name: job
  contract: job@1
  weights: { broken: 1 }
  shadow: { agent: echo }
  trial: { baseline: broken, candidate: echo, sampleSize: 8 }`;
  await client.apply(definitions);
  const run = () => client.start({ workflow: 'inner', input: 1 }, { wait: '30s' });
  await expect(client.routes.promote('job')).rejects.toMatchObject({ code: 'no-evidence', status: 409 });

  const runs = await Promise.all(Array.from({ length: 12 }, run));
  expect(new Set(runs.map(({ state }) => state))).toEqual(new Set(['failed']));
  await eventually(async () =>
    expect((await client.routes.audit()).items).toMatchObject([
      { state: 'complete', tasks: { baseline: 8, candidate: 8 }, tests: { success: { finding: 'better' } } },
    ]),
  );
  expect(await client.routes.promote('job')).toMatchObject({ promotion: { overridden: false } });
  await client.apply(definitions);

  expect(await run()).toMatchObject({ state: 'completed', output: 1 });
  expect((await client.routes.list()).items).toMatchObject([{ weights: { broken: 0, echo: 1 } }]);
  const { body: actions } = await fleet.coordinator.get('/v1/actions?action=promote');
  expect(actions.items).toMatchObject([{ target: 'job', details: { candidate: 'echo' } }, { target: 'job' }]);
  expect((await fleet.coordinator.get('/v1/audit/routes?format=csv')).body).toContain(
    '"job","1","complete","broken","echo","success"',
  );
  expect(metric(await fleet.coordinator.metrics(), 'muster_trials_total', { event: 'promoted' })).toBe(1);
});

test('a playbook arrives whole or not at all, and is validated on the agents that are there', async () => {
  const [source, target] = [clientOf('source'), clientOf('target')];
  await source.apply(JOB);
  const playbook = await source.playbooks.export('job');
  expect(playbook.documents.map(({ name }) => name)).toEqual(['job', 'inner', 'job']);

  const { hash, ...content } = playbook;
  const rehashed = (documents: any[]) => ({
    ...content,
    documents,
    hash: sha256(JSON.stringify({ ...content, documents })),
  });
  const changed = JSON.parse(JSON.stringify(playbook.documents).replace('é', 'e'));
  const refusals = await Promise.all(
    [
      target.playbooks.import({ ...playbook, documents: changed }),
      target.playbooks.import(rehashed(changed), { hash }),
      target.playbooks.import(rehashed([...changed, { kind: 'Agent', name: 'echo', serves: 'job@1' }])),
      target.playbooks.import(playbook),
    ].map((importing) => importing.catch((error: unknown) => (error as MusterError).code)),
  );
  expect(refusals).toEqual(['seal-broken', 'seal-broken', 'invalid-request', 'invalid-definition']);

  const files = [
    { file: 'own.yaml', text: '{ kind: Agent, name: echo, description: Does the job., serves: [job@1] }' },
  ];
  await target.playbooks.import(playbook, { hash, files });
  expect(await target.playbooks.export('job')).toEqual(playbook);

  const client = clientOf();
  await client.playbooks.import(playbook, { files });
  const request = { workflow: 'job', cases: [{ input: 7, expect: { z: 7 } }], against: 'echo' };
  await expect(
    client.validations.run({ ...request, cases: [{ input: 7, expected: 8 } as any] }),
  ).rejects.toThrow('Did you mean "expect"?');
  await client.apply('{ kind: Route, name: job, contract: job@1, weights: { echo: 1 } }');
  expect(await client.validations.run(request)).toMatchObject({
    state: 'passed',
    against: { finding: 'too-little-data' },
  });
  expect((await client.validations.list()).items).toMatchObject([{ workflow: 'job', state: 'passed' }]);
});
