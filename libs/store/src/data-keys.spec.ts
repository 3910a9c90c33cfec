import { created, describeTwins, scanAll, Writer } from './store.fixture.js';

const OLD = { wrapped: 'old', indexes: ['all', 'by:old'] };
const NEW = { wrapped: 'new', indexes: ['all', 'by:new'] };

describeTwins((store) => {
  async function withKey() {
    const writer = new Writer(store());
    await writer.commit([created('one', ['a'], { dataKey: OLD }), created('plain')]);
    const { namespace } = writer;
    const held = async () => ({
      key: await namespace.dataKey('one'),
      counts: await namespace.counts(['all', 'by:old', 'by:new']),
    });
    const append = (expectedHead: string, dataKey?: null) =>
      writer.statuses({
        log: 'one',
        expectedHead,
        append: { entries: ['b'], head: 'next', replace: true },
        effects: [],
        dataKey,
      });
    return { namespace, held, append };
  }

  it("keeps a log's key, in its indexes, through later commits", async () => {
    const { namespace, held, append } = await withKey();
    await append('one');
    expect(await held()).toEqual({ key: OLD, counts: [1, 1, 0] });
    expect(await scanAll(namespace, { of: 'index', index: 'all' })).toEqual(['one']);
    expect(await namespace.dataKey('plain')).toBeUndefined();
  });

  it('swaps a key only from what it is', async () => {
    const { namespace, held } = await withKey();
    const swap = { log: 'one', from: 'old', to: NEW };
    expect(await namespace.swapDataKeys([swap, { ...swap, to: OLD }, { ...swap, log: 'plain' }])).toBe(1);
    expect(await held()).toEqual({ key: NEW, counts: [1, 0, 1] });
  });

  it('destroys a key with a commit that passes its guard, and no swap brings it back', async () => {
    const { namespace, held, append } = await withKey();
    expect(await append('stale', null)).toEqual(['stale']);
    expect((await held()).key).toEqual(OLD);
    await append('one', null);
    expect(await namespace.swapDataKeys([{ log: 'one', from: 'old', to: NEW }])).toBe(0);
    expect(await held()).toEqual({ key: undefined, counts: [0, 0, 0] });
  });

  it('prunes a key with its log', async () => {
    const { namespace, held } = await withKey();
    await namespace.prune(['plain', 'one'], []);
    expect(await held()).toEqual({ key: undefined, counts: [0, 0, 0] });
  });
});
