import { hasRole, ROLES, silentLogger } from '#contracts';
import { startCoordinator } from '#coordinator';
import { readSettings } from '#service';
import { AUDIENCE, startIssuer } from '../../apps/coordinator/src/access/oidc/issuer.fixture.js';
import { TOLERANCE_SECONDS } from '../../apps/coordinator/src/access/oidc/oidc-verifier.js';
import { ROUTE_RULES } from '../../apps/coordinator/src/access/route-rules.js';
import { User } from '../cli/cli.fixture.js';
import { type Api, api, type HeaderValues, metric } from '../support/api.js';
import { eventually } from '../support/eventually.js';
import { expectProblem, type Fleet, follow, NO_RUN, startFleet, TOKEN } from './fleet.fixture.js';

const DEFINITIONS = `
- { kind: Workflow, name: outer, steps: { inner: { workflow: paused } } }
- { kind: Workflow, name: private, submitters: ['token:listed', 'role:reviewer'], steps: { one: { agent: echo } } }
`;

let fleet: Fleet;
let admin: Fleet['coordinator'];
let other: Fleet['coordinator'];
let issuer: Awaited<ReturnType<typeof startIssuer>>;

beforeAll(async () => {
  [fleet, issuer] = await Promise.all([startFleet(), startIssuer()]);
  admin = fleet.coordinator;
  other = await fleet.addCoordinator({ MUSTER_OIDC_ISSUER: issuer.url, MUSTER_OIDC_AUDIENCE: AUDIENCE });
  await Promise.all([
    other.ready(),
    admin.apply(DEFINITIONS),
    fleet.in('team').apply('{ kind: Agent, name: idle }'),
  ]);
});
afterAll(() => Promise.all([fleet.stop(), issuer.stop()]));

/** The token is made on one coordinator, and used on the other. */
async function holderOf(name: string, roles: string[], more: object = {}, headers: HeaderValues = {}) {
  const { status, body } = await admin.post('/v1/tokens', { name, roles, ...more });
  expect(status).toBe(201);
  return { ...api(other.url, body.token, headers), token: body.token as string, id: body.id as string };
}

const actionsOf = async (client: Api, query = '') => (await client.get(`/v1/actions?${query}`)).body.items;
const batchOf = async (client: Api, items: object[]) => {
  const lines = items.map((item) => JSON.stringify(item)).join('\n');
  const response = await client.post('/v1/runs/batch', lines, { 'content-type': 'application/x-ndjson' });
  return [response.body].flat();
};

describe('every route', () => {
  // The open routes make their own checks, and have their own specs.
  const rules = Object.entries(ROUTE_RULES).flatMap(([route, rule]) =>
    rule!.role === 'open' ? [] : [{ route, ...rule!, role: rule!.role }],
  );

  /** Its parameters name nothing, and a POST has no body, so no call changes anything. */
  function call(client: Api, route: string) {
    const [method = '', template = ''] = route.split(' ');
    return client[method.toLowerCase() as 'get' | 'post' | 'delete'](template.replace(/:\w+/g, NO_RUN));
  }
  const routesThatAnswer = async (client: Api, status: number) => {
    const answers = await Promise.all(rules.map(({ route }) => call(client, route)));
    return rules.filter((_, index) => answers[index]!.status === status).map(({ route }) => route);
  };
  const routesWhere = (isWanted: (rule: (typeof rules)[number]) => unknown) =>
    rules.filter(isWanted).map(({ route }) => route);

  it('exists, and needs a token', async () => {
    expect(await routesThatAnswer(api(admin.url), 401)).toEqual(routesWhere(() => true));
    for (const { route } of rules)
      expect(JSON.stringify((await call(admin, route)).body ?? '')).not.toContain('no route');
  });

  it.each(ROLES)('is closed to a mere %s where its rule says so', async (role) => {
    const holder = await holderOf(`only-${role}`, [role], { namespaces: ['*'] });
    const isOpen = (rule: (typeof rules)[number]) =>
      rule.role === 'any' ||
      rule.role === 'none' ||
      hasRole({ roles: [role] }, rule.role) ||
      (role === 'submitter' && rule.own && rule.route.includes(':id'));
    expect(await routesThatAnswer(holder, 403)).toEqual(routesWhere((rule) => !isOpen(rule)));
  });

  it("is closed to another namespace's admin, and what concerns the fleet even to this one's", async () => {
    const outsider = await holderOf('outsider', ['admin'], { namespaces: ['team'] });
    expect(await routesThatAnswer(outsider, 403)).toEqual(
      routesWhere(({ route }) => route !== 'GET /v1/whoami'),
    );
    const atHome = api(other.url, outsider.token, { 'muster-namespace': 'team' });
    const closed = await routesThatAnswer(atHome, 403);
    expect(closed).toEqual(routesWhere(({ isFleetWide }) => isFleetWide));
    expect(closed).toEqual(
      expect.arrayContaining(['GET /v1/parked', 'GET /v1/doctor', 'GET /v1/fleet/actions']),
    );
  });
});

describe('a namespace', () => {
  it("shows nothing of another's runs, keys, tokens or callers", async () => {
    const team = await holderOf(
      'team-admin',
      ['admin'],
      { namespaces: ['team'] },
      { 'muster-namespace': 'team' },
    );
    const shared = await holderOf('shared', ['viewer'], { namespaces: ['team', 'default'] });
    const stranger = await holderOf('stranger', ['viewer'], {}, { 'muster-namespace': 'team' });
    const key = { 'idempotency-key': 'order-1' };
    const { id } = await admin.start({ agent: 'idle' }, key);

    expectProblem(await team.get(`/v1/runs/${id}`), 404, 'not-found');
    expect((await team.start({ agent: 'idle', input: 2 }, key)).id).not.toBe(id);
    expect((await team.post('/v1/runs', { agent: 'ech' })).body.detail).not.toContain('echo');
    expect((await team.get('/v1/status')).body).not.toHaveProperty('parked');
    expectProblem(await team.delete(`/v1/tokens/${shared.id}`), 404, 'not-found');
    expect((await team.post('/v1/tokens', { name: 'stranger', roles: ['viewer'] })).status).toBe(201);
    const listed = (await team.get('/v1/tokens')).body.items;
    expect(new Set(listed.flatMap(({ namespaces }: any) => namespaces))).toEqual(new Set(['team']));

    expectProblem(await stranger.get('/v1/runs'), 403, 'forbidden', 'does not reach the namespace team');
    const record = await actionsOf(team);
    expect(record).toContainEqual(expect.objectContaining({ action: 'create-token', target: 'shared' }));
    expect(JSON.stringify(record)).not.toMatch(/default|token:stranger/);
    expect((await other.get('/v1/fleet/actions?by=token:stranger')).body.items).toMatchObject([
      {
        action: 'GET /v1/runs',
        namespace: 'team',
        outcome: 'denied',
        code: 'namespace',
        tokenId: stranger.id,
      },
    ]);
  });
});

describe('a submitter', () => {
  it("reads, signals and cancels its own runs, and can't tell another's from none", async () => {
    const [owner, peer] = await Promise.all([
      holderOf('owner', ['submitter']),
      holderOf('peer', ['submitter']),
    ]);
    const key = { 'idempotency-key': 'same' };
    const { id } = await owner.start({ workflow: 'paused' }, key);
    const none = (await peer.get(`/v1/runs/${NO_RUN}`)).body.detail.replace(NO_RUN, id);

    for (const path of [
      `/v1/runs/${id}`,
      `/v1/runs/${id}/events`,
      `/v1/runs/${id}/tasks`,
      `/v1/reviews?run=${id}`,
    ]) {
      expect((await owner.get(path)).status).toBe(200);
      expectProblem(await peer.get(path), 404, 'not-found', none);
    }
    expectProblem(await peer.get(`/v1/runs/${id}/stream`), 404, 'not-found');
    for (const act of ['cancel', 'signals/go'])
      expectProblem(await peer.post(`/v1/runs/${id}/${act}`), 404, 'not-found');
    expect(await batchOf(peer, [{ run: id }])).toMatchObject([{ problem: { status: 404 } }]);
    expect(await batchOf(owner, [{ run: id }])).toMatchObject([{ run: { id } }]);
    const seeing = await holderOf('seeing', ['submitter', 'viewer']);
    expectProblem(await seeing.post(`/v1/runs/${id}/cancel`), 403, 'forbidden', "another's run");
    expect((await peer.start({ workflow: 'paused' }, key)).id).not.toBe(id);
    expect((await owner.start({ workflow: 'paused' }, key)).id).toBe(id);

    expectProblem(await owner.get(`/v1/runs/${id}/events?heldOut=true`), 403, 'forbidden', 'role operator');
    expectProblem(
      await owner.post(`/v1/runs/${id}/signals/reply.${NO_RUN}`),
      403,
      'forbidden',
      'answer to mail',
    );
    expect((await owner.post(`/v1/runs/${id}/signals/other`)).status).toBe(200);
    expect((await owner.post(`/v1/runs/${id}/cancel`)).body.state).toBe('canceled');
    expect((await owner.get(`/v1/runs/${id}/events`)).body.items[0].actor).toBe('token:owner');
    expect(metric(await other.metrics(), 'muster_api_denials_total', { cause: 'not-own-run' })).toBe(8);
  });

  it("can signal a child of its run, but can't cancel it", async () => {
    const owner = await holderOf('parent', ['submitter']);
    const { id } = await owner.start({ workflow: 'outer' });
    const child = await eventually(async () => {
      const { items } = (await admin.get('/v1/runs?workflow=paused')).body;
      return items.find(({ parent }: any) => parent === id).id;
    });
    expectProblem(await owner.post(`/v1/runs/${child}/cancel`), 403, 'forbidden', 'child run');
    await owner.post(`/v1/runs/${child}/signals/go`);
    expect((await owner.finish(id)).state).toBe('completed');
  });

  it("starts only what its token and the workflow's submitters allow, with its own grants", async () => {
    const scope = { workflows: ['private'], grants: ['read'] };
    const [listed, unlisted, viewer, operator] = await Promise.all([
      holderOf('listed', ['submitter'], scope),
      holderOf('unlisted', ['submitter']),
      holderOf('onlooker', ['viewer']),
      holderOf('including', ['operator']),
    ]);
    const { id } = await listed.finish((await listed.start({ workflow: 'private' })).id);
    const [task] = (await listed.get(`/v1/runs/${id}/tasks`)).body.items;
    expect(task.attempts[0].authority).toEqual({ chain: ['token:listed', 'echo'], grants: ['read'] });
    await operator.start({ workflow: 'private' });

    const denied = [
      [listed, { workflow: 'paused' }, 'scope'],
      [listed, { agent: 'echo' }, 'scope'],
      [unlisted, { workflow: 'private' }, 'policy'],
      [viewer, { agent: 'echo' }, 'role'],
    ] as const;
    for (const [client, start, code] of denied) {
      expectProblem(await client.post('/v1/runs', start), 403, 'forbidden');
      expect(await batchOf(client, [{ start }])).toMatchObject([{ problem: { code: 'forbidden' } }]);
      const latest = (await actionsOf(other, 'outcome=denied&limit=2')).map((one: any) => [
        one.tokenId,
        one.code,
      ]);
      expect(latest).toEqual([0, 1].map(() => [client.id, code]));
    }
    expectProblem(await listed.post('/v1/topics', { topic: 'a', body: 1 }), 403, 'forbidden', 'is limited');
  });
});

describe('a token', () => {
  it('is shown once, and mints none wider than itself', async () => {
    const minter = await holderOf('minter', ['admin'], { grants: ['read'], ttl: '1h' });
    const { expiresAt } = (await minter.get('/v1/whoami')).body;
    const mint = (more: object) => minter.post('/v1/tokens', { name: 'minted', roles: ['admin'], ...more });
    for (const wider of [
      { namespaces: ['*'] },
      { namespaces: ['team'] },
      { grants: ['write'] },
      { ttl: '2h' },
    ])
      expectProblem(await mint(wider), 403, 'forbidden', 'wider than its creator');
    expectProblem(await mint({ roles: [] }), 400, 'invalid-request', 'roles is empty');
    expectProblem(await mint({ name: 'oidc:user' }), 400, 'invalid-request', 'name must be');
    expectProblem(await minter.post('/v1/definitions', DEFINITIONS), 403, 'forbidden', 'is limited');

    const { token, ...view } = (await mint({})).body;
    expect(view).toMatchObject({
      namespaces: ['default'],
      grants: ['read'],
      expiresAt,
      createdBy: 'token:minter',
    });
    expectProblem(await mint({}), 409, 'name-taken');
    expectProblem(await admin.delete(`/v1/tokens/${token}`), 404, 'not-found');
    const shown = await Promise.all(
      ['tokens', 'actions', 'fleet/actions'].map((path) => admin.get(`/v1/${path}`)),
    );
    expect(shown[0]!.body.items).toContainEqual(view);
    expect(JSON.stringify(shown)).not.toContain(token.slice(-64));
  });

  it('is refused everywhere once revoked, and its waits and streams are broken off', async () => {
    const doomed = await holderOf('doomed', ['submitter']);
    const { id } = await doomed.start({ agent: 'idle' });
    const stream = await follow(`${other.url}/v1/runs/${id}/events`, {
      authorization: `Bearer ${doomed.token}`,
    });
    const open = Promise.allSettled([stream.ended, doomed.get(`/v1/runs/${id}?wait=5m`)]);
    await other.holds('wait', 1);
    const heir = await holderOf('doomed', ['submitter'], { rotate: true });

    expectProblem(await admin.delete('/v1/tokens/doomed'), 400, 'invalid-request', doomed.id);
    expect((await admin.delete(`/v1/tokens/${doomed.id}`)).status).toBe(200);
    expectProblem(await doomed.get('/v1/whoami'), 401, 'unauthorized');
    expect(await open).toMatchObject([{ status: 'rejected' }, { status: 'rejected' }]);
    await Promise.all([other.holds('wait', 0), other.holds('stream', 0)]);
    expect((await heir.get(`/v1/runs/${id}`)).status).toBe(200);
  });
});

test('a JWT acts under its own name where an issuer is set, until it expires', async () => {
  const user = api(other.url, await issuer.sign({ sub: 'admin', muster_roles: 'submitter' }));
  const { id } = await user.start({ agent: 'idle' });
  expect((await user.get(`/v1/runs/${id}/events`)).body.items[0].actor).toBe('oidc:admin');
  expectProblem(await user.get(`/v1/runs/${(await admin.start({ agent: 'idle' })).id}`), 404, 'not-found');
  expectProblem(await api(admin.url, await issuer.sign()).get('/v1/whoami'), 401, 'unauthorized');
  const roleless = api(other.url, await issuer.sign({ muster_roles: [] }));
  expectProblem(await roleless.get('/v1/definitions'), 403, 'forbidden', 'needs a role');
  const homeless = api(other.url, await issuer.sign({ muster_namespaces: [] }));
  expectProblem(await homeless.get('/v1/runs'), 403, 'forbidden', 'MUSTER_OIDC_NAMESPACES_CLAIM');

  const brief = api(other.url, await issuer.sign({ exp: Date.now() / 1000 - TOLERANCE_SECONDS + 0.2 }));
  const ending = await brief.get(`/v1/runs/${id}?wait=5m`).then(
    ({ status }) => status,
    () => 'broken off',
  );
  // On a slow machine it expires before the wait begins.
  expect(['broken off', 401]).toContain(ending);
});

test('operators’ actions are recorded with who and why, and no payload', async () => {
  // A listing writes the denials that its coordinator has gathered, which could otherwise fall among the actions.
  await Promise.all([actionsOf(admin), actionsOf(other)]);
  const operator = await holderOf('operator', ['operator']);
  const reason = { 'muster-reason': 'From the header.' };
  const idle = await admin.start({ agent: 'idle', input: 'planted' });
  const reviewed = await admin.finish((await admin.start({ workflow: 'reviewed', input: 'planted' })).id);
  const [review] = (await admin.get(`/v1/reviews?run=${reviewed.id}`)).body.items;

  await operator.post(`/v1/runs/${idle.id}/interrupt`, { reason: 'Off course.', instructions: 'planted' });
  await operator.post(`/v1/runs/${idle.id}/cancel`, undefined, reason);
  await operator.post(`/v1/reviews/${review.id}/decision`, {
    verdict: 'correct',
    output: 'planted',
    reason: 'Typo.',
  });
  await operator.post('/v1/runs/cancel', { reason: 'Tidying.', workflow: 'reviewed' });
  await operator.post('/v1/agents/broken/reset-breaker', undefined, reason);
  await operator.post(`/v1/runs/${NO_RUN}/cancel`, { reason: { nested: 'planted' } });
  await admin.post('/v1/definitions', '{ "kind": "Agent", "name": "new" }', reason);
  await admin.delete('/v1/parked/gone', reason);

  const record = await actionsOf(admin, 'limit=7');
  const by = { by: 'token:operator', tokenId: operator.id, outcome: 'done' };
  expect(record.toReversed()).toMatchObject([
    {
      ...by,
      action: 'interrupt',
      target: idle.id,
      reason: 'Off course.',
      outcome: 'refused',
      code: 'not-running',
    },
    { ...by, action: 'cancel', target: idle.id, reason: 'From the header.' },
    { ...by, action: 'decide-review', target: review.id, reason: 'Typo.', details: { verdict: 'correct' } },
    { ...by, action: 'bulk-cancel', reason: 'Tidying.', details: { workflow: 'reviewed', runs: 0 } },
    { ...by, action: 'reset-breaker', target: 'broken', reason: 'From the header.' },
    { ...by, action: 'cancel', outcome: 'refused', code: 'invalid-request' },
    { by: 'admin', action: 'apply', reason: 'From the header.', details: { created: 'Agent/new' } },
  ]);
  expect(JSON.stringify(record)).not.toContain('planted');
  expect((await other.get('/v1/fleet/actions?target=gone')).body.items).toMatchObject([
    { action: 'drop-parked', reason: 'From the header.', code: 'not-found' },
  ]);
});

test('the CLI creates, shows, lists and revokes a token, and tells who did and why', async () => {
  const user = await User.create();
  const muster = async (line: string, ...more: string[]) =>
    (
      await user.muster([...line.split(' '), ...more], {
        env: { MUSTER_URL: admin.url, MUSTER_TOKEN: TOKEN },
      })
    ).stdout;
  const token = await muster('tokens create cli --roles submitter,viewer --agents echo --reason', 'Für\nCI');
  const [whoami, list] = await Promise.all([muster(`whoami --token ${token.trim()}`), muster('tokens list')]);
  expect(whoami).toMatch(
    /Name +token:cli\n.*\nRoles +submitter, viewer\nNamespaces +default\nWorkflows +none/,
  );
  expect(list).toMatch(/^cli +[0-9a-f]{16} +submitter, viewer/m);
  expect(await muster('tokens revoke cli --reason Leaked.')).toContain('Revoked the token cli');
  expect(await muster('actions --target cli')).toMatch(
    /admin +revoke-token +cli +done +Leaked\..*\n.*admin +create-token +cli +done +Für CI/,
  );
});

test('a coordinator with no token opens no port', async () => {
  const settings = readSettings('dev', { MUSTER_PORT: '0' });
  await expect(startCoordinator({ settings, logger: silentLogger })).rejects.toThrow('needs MUSTER_TOKEN');
});
