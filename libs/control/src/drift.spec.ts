import { agents, fakeFleet } from './fleet.fixture.js';

const RELOADING = 'kind: Agent\nname: adviser\nonDrift: reload\n---\n';

/** An instance of the adviser, which knows the tax rules in this version and can load those that `shelf` has. */
function adviser(tax: string, { shelf = ['v2'], build = 'one' } = {}) {
  const instance = {
    name: 'adviser',
    concurrency: 1,
    build,
    tax,
    calls: 0,
    shelf,
    worldModel: () => ({ sources: { tax: instance.tax } }),
    onReload(wanted: any) {
      if (!instance.shelf.includes(wanted.sources.tax)) throw new Error('No such rules.');
      instance.tax = wanted.sources.tax;
    },
    run() {
      instance.calls += 1;
      return instance.tax;
    },
  };
  return instance;
}

async function fleetOf(definitions: string, ...instances: ReturnType<typeof adviser>[]) {
  const fleet = await fakeFleet(definitions);
  for (const instance of instances) fleet.memory.serve([instance]);
  await fleet.clock.advance(10);
  return {
    ...fleet,
    drift: () => fleet.done(fleet.worlds.drift()),
    publish: (version: string) => fleet.done(fleet.worlds.publish('tax', version)),
  };
}

describe('drift across the fleet', () => {
  it('is found among instances, reported, and cleared once they agree', async () => {
    const stale = adviser('v1');
    const fleet = await fleetOf(agents('adviser'), stale, adviser('v2'));
    await fleet.clock.advance(2000);
    expect(await fleet.drift()).toMatchObject([
      { drifts: [{ name: 'tax', believed: 'v1', current: 'v2' }], reload: undefined },
    ]);
    stale.tax = 'v2';
    await fleet.clock.advance(7000);
    expect(await fleet.drift()).toEqual([]);
  });

  it('is no disagreement between builds until the grace is over, and none with a retired build', async () => {
    const old = adviser('v1');
    const fleet = await fleetOf(
      'kind: Agent\nname: adviser\nrolloutGrace: 20s',
      old,
      adviser('v2', { build: 'two' }),
    );
    await fleet.clock.advance(15_000);
    expect(await fleet.drift()).toEqual([]);
    await fleet.clock.advance(8000);
    expect(await fleet.drift()).toHaveLength(1);
    await fleet.done(fleet.worlds.retire('adviser', 'one', true));
    for (const id of await fleet.startAll(4, () => ({ agent: 'adviser' })))
      expect((await fleet.finish(id)).output).toBe('v2');
    await fleet.clock.advance(7000);
    expect([await fleet.drift(), old.calls]).toEqual([[], 0]);
    expect((await fleet.done(fleet.fleet.agent('adviser'))).instances).toMatchObject([{ build: 'two' }]);
  });

  it('has every instance reload before the agent works again', async () => {
    const instances = [adviser('v1'), adviser('v1')];
    const fleet = await fleetOf(RELOADING, ...instances);
    await fleet.publish('v2');
    const run = await fleet.finish(await fleet.start({ agent: 'adviser' }));
    expect(run).toMatchObject({ output: 'v2', steps: { adviser: { attempts: 1 } } });
    expect([instances.map(({ tax }) => tax), instances[0]!.calls + instances[1]!.calls]).toEqual([
      ['v2', 'v2'],
      2,
    ]);
  });

  it('asks a person when a reload fails, and withdraws the question when it succeeds after all', async () => {
    const instance = adviser('v1', { shelf: [] });
    const fleet = await fleetOf(RELOADING, instance);
    await fleet.publish('v2');
    const id = await fleet.start({ agent: 'adviser' });
    await fleet.clock.advance(20_000);
    const reviews = async () => (await fleet.done(fleet.reviews.list({}))).items;
    expect(await reviews()).toMatchObject([
      {
        reason: 'reload-failed',
        message: 'adviser is paused, and did not reload: No such rules.',
        actual: { message: 'No such rules.' },
      },
    ]);
    expect(instance.calls).toBe(1);
    instance.shelf = ['v2'];
    expect((await fleet.finish(id)).output).toBe('v2');
    expect([await reviews(), fleet.errors]).toEqual([[], []]);
  });
});
