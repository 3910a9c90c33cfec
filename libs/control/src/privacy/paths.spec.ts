import { agents, echo, fakeFleet } from '../fleet.fixture.js';

const DEFINITIONS = `${agents('helper', 'planner', 'last')}
- { kind: Agent, name: lead, roster: [helper] }
- kind: Workflow
  name: inner
  steps:
    ask: { agent: lead }
    plan: { cycle: { planner: planner, roster: [helper] } }
    end: { agent: last, needs: [ask, plan] }
- { kind: Workflow, name: outer, sensitive: [input.name], steps: { sub: { workflow: inner } } }`;

const BRIEF = {
  objective: 'Help.',
  outputFormat: 'Any.',
  tools: [],
  sources: [],
  boundaries: [],
  callBudget: 1,
};

/** Reworded, so that no mask would find it. */
const keyFor = (name: string) => name.replace(' ', '-');

it("keeps agents' keys out of a private run's paths, which a rewind still follows", async () => {
  const fleet = await fakeFleet(DEFINITIONS, {}, [Buffer.alloc(32, 1)]);
  await fleet.serve({
    helper: echo,
    last: () => null,
    lead: ({ name }, task) =>
      Promise.all(
        [1, 2].map((input) => task.delegate(keyFor(name) + input, { ...BRIEF, agent: 'helper', input })),
      ),
    planner: ({ goal, round }) => {
      const first = { key: keyFor(goal.name), agent: 'helper', input: 3 };
      return round > 1
        ? { output: 1 }
        : { tasks: [first, { key: 'then', agent: 'helper', input: 4, needs: [first.key] }] };
    },
  });
  const finish = async () => {
    const { id, state, steps } = await fleet.finish(
      await fleet.start({ workflow: 'outer', input: { name: 'Some Name' } }),
    );
    const child = steps.sub!.run!;
    const { entries } = await fleet.done(fleet.memory.store.namespace('default').read(child, 0));
    expect([state, entries.join().includes('Some-Name')]).toEqual(['completed', false]);
    const { items } = await fleet.done(fleet.traces.events(child));
    return { id, paths: [...new Set(items.flatMap(({ node }) => (node.includes('@') ? node : [])))] };
  };
  const [one, other] = [await finish(), await finish()];
  expect(new Set([...one.paths, ...other.paths]).size).toBe(8);

  const step = `sub/${one.paths.find((path) => path.startsWith('ask/'))}`;
  const before = fleet.callsTo('helper').length;
  const run = await fleet.done(
    fleet.rewinds.rewind(
      one.id,
      { step, reason: 'Again.' },
      { principal: { name: 'admin', roles: ['admin'] } },
    ),
  );
  expect((await fleet.finish(run.id)).state).toBe('completed');
  expect(fleet.callsTo('helper').slice(before)).toMatchObject([{ input: 1 }]);
});
