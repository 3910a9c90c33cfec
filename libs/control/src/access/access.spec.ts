import { vi } from 'vitest';
import { type Identity, Refusal } from '#contracts';
import { TOKENS_LOG } from '#engine';
import { agents, fakeFleet } from '../fleet.fixture.js';
import { GATHER_MS, MAX_DISTINCT } from './denial-notes.js';
import { TokenDirectory, TRUSTED_MS } from './token-directory.js';

const ADMIN: Identity = { name: 'admin', roles: ['admin'], namespaces: ['*'] };
const outage = () => Promise.reject(new Refusal('unavailable', 'Redis is down.'));

async function setUp() {
  const fleet = await fakeFleet(agents('a'));
  const { access } = fleet.memory.coordinator;
  const store = fleet.memory.store.namespace('_fleet');
  const read = vi.fn(store.read.bind(store));
  const create = (name: string, more = {}) =>
    fleet.done(access.tokens.create({ name, roles: ['viewer'], namespaces: ['default'], ...more }, ADMIN));
  /** As another coordinator has one. */
  const directory = new TokenDirectory({ read } as any, fleet.clock);
  return { ...fleet, access, store, read, create, directory };
}

describe('API tokens', () => {
  it('are stored as hashes, and recognised only by their whole secret, until they expire', async () => {
    const { create, access, store, done, clock } = await setUp();
    const { token, id } = await create('ci', { ttl: '1m' });
    const stored = (await done(store.read(TOKENS_LOG, 0))).entries.join();
    expect(stored).toContain(id);
    expect(stored).not.toContain(token.slice(-64));

    expect(await done(access.tokens.identify(token))).toMatchObject({ name: 'token:ci', tokenId: id });
    const wrong = token.slice(0, -1) + (token.endsWith('0') ? '1' : '0');
    await expect(done(access.tokens.identify(wrong))).rejects.toMatchObject({ because: 'bad-token' });
    await clock.advance(60_000);
    await expect(done(access.tokens.identify(token))).rejects.toMatchObject({ because: 'expired-token' });
  });

  it('cost one reading for any number of requests', async () => {
    const { create, directory, read, done } = await setUp();
    const { id } = await create('ci');
    await done(Promise.all(Array.from({ length: 100 }, () => directory.find(id))));
    for (let count = 0; count < 100; count++) expect(await done(directory.find(id))).toBeDefined();
    expect(read).toHaveBeenCalledTimes(1);
  });

  it('are known to another coordinator once created, and unknown once revoked', async () => {
    const { create, directory, access, done } = await setUp();
    await done(directory.all());
    const token = await create('ci');
    expect(await done(directory.find(token.id))).toMatchObject({ name: 'ci' });
    await done(access.tokens.revoke(token, ADMIN));
    expect(await done(directory.find(token.id))).toBeUndefined();
  });

  it("are not vouched for by a coordinator that can't read them", async () => {
    const { create, directory, read, done, clock } = await setUp();
    const { id } = await create('ci');
    await done(directory.find(id));
    read.mockImplementationOnce(outage);
    await clock.advance(TRUSTED_MS);
    await expect(done(directory.find(id))).rejects.toMatchObject({ code: 'unavailable' });
    expect(await done(directory.find(id))).toBeDefined();
  });
});

describe('an action', () => {
  const cancel = { action: 'cancel', by: 'admin' };

  it('is on disk before its work begins, and stays unknown if that is cut short', async () => {
    const { actions, done } = await setUp();
    const during = await done(actions.record(cancel, () => actions.list()));
    expect(during.items).toMatchObject([{ ...cancel, outcome: 'unknown' }]);
    await expect(done(actions.record(cancel, outage))).rejects.toMatchObject({ code: 'unavailable' });
    expect((await done(actions.list())).items).toMatchObject([{ outcome: 'unknown' }, { outcome: 'done' }]);
  });

  it("is not done if it can't be recorded, and is answered even if its outcome can't", async () => {
    const { actions, done } = await setUp();
    const commit = vi.spyOn((actions as any).space.loop.store as { commit(): Promise<unknown> }, 'commit');
    const work = vi.fn(async () => {
      commit.mockImplementationOnce(outage);
      return 'answer';
    });
    commit.mockImplementationOnce(outage);
    await expect(done(actions.record(cancel, work))).rejects.toMatchObject({ code: 'unavailable' });
    expect(work).not.toHaveBeenCalled();
    expect(await done(actions.record(cancel, work))).toBe('answer');
    expect((await done(actions.list())).items).toMatchObject([{ outcome: 'unknown' }]);
  });

  it('is listed once and in order, across pages and snapshots', async () => {
    const { actions, done } = await setUp();
    const targets = Array.from({ length: 1100 }, (_, index) => String(index));
    await done(Promise.all(targets.map((target) => actions.record({ ...cancel, target }, async () => 0))));
    const first = await done(actions.list({ limit: 1000, outcome: 'done' }));
    const second = await done(actions.list({ limit: 1000, after: first.next! }));
    expect([...first.items, ...second.items].map(({ target }) => target)).toEqual(targets.toReversed());
    expect(second.next).toBeNull();
  });
});

test('a flood of denials is written as a few entries that count them all', async () => {
  const { access, actions, done, clock } = await setUp();
  for (let count = 0; count < 5000; count++)
    access.denials.add({ action: 'GET /v1/runs', cause: 'role', by: `token:t${count % 100}` }, 'default');
  access.denials.add({ action: 'GET /v1/runs', cause: 'role', namespace: 'made-up' }, 'made-up');
  await clock.advance(GATHER_MS + 10);

  const { items } = await done(actions.list());
  expect(items).toHaveLength(MAX_DISTINCT + 1);
  expect(items.reduce((sum, { count }) => sum + count!, 0)).toBe(5000);
  expect((await done(access.actions.list())).items).toMatchObject([
    { namespace: 'made-up', outcome: 'denied' },
  ]);
});
