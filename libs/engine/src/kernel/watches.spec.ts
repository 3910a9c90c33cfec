import { Desk } from '../engine.fixture.js';

const PAIR = 'steps: { draft: { agent: a }, soften: { agent: b, needs: [draft] }, aside: { script: 1 } }';
const trips = (desk: Desk) => desk.events('watch-tripped').map(({ data }) => data);

function compared(bounds: string, before: any, after: any, desk = new Desk()) {
  desk.apply(
    `kind: Workflow\nname: w\n${PAIR}\nwatches: { tone: { between: [draft, soften], field: at.0, ${bounds} } }`,
  );
  desk.start();
  desk.task('draft').complete({ at: [before] });
  desk.task('soften').complete({ at: after === undefined ? [] : [after] });
  return desk;
}

describe('a watch between two steps', () => {
  it.each([
    ['atLeast: 0.3', 0.4, 0.5, [0.1]],
    ['atLeast: 0.3', 0.4, 0.7, []],
    ['atMost: 2', 5, 3, []],
    ['atMost: 2', 5, 2, [3]],
    ['atMost: 0', 'Refund the fee.', 'the FEE, refund', []],
    ['atMost: 0.4', 'refund the fee', 'keep the fee', [0.5]],
    ['atMost: 0', '+', '-', [1]],
    ['atMost: 0', { a: 1, b: 2 }, { b: 2, a: 1 }, []],
    ['atMost: 0', 1, '1', [1]],
  ])('with %s, from %j to %j, trips by %j', (bounds, before, after, moved) => {
    expect(trips(compared(bounds, before, after)).map((trip) => trip.moved)).toEqual(moved);
  });

  it('tells webhooks in the commit that closes the step, and lets the run go on', () => {
    const hooked = new Desk('kind: Webhook\nname: hook\nurl: https://hooks.example\nevents: [watch-tripped]');
    const desk = compared('atLeast: 1, atMost: 2', 0, 4, hooked);
    const data = {
      watch: 'tone',
      agent: 'b',
      from: 'draft',
      to: 'soften',
      moved: 4,
      expected: 'at least 1 and at most 2',
    };
    expect(desk.sent()).toMatchObject([{ event: 'watch-tripped', data }, { log: 'deviations' }]);
    expect(desk.view.state).toBe('completed');
  });

  it('keeps the distance out of a private run', () => {
    const desk = Desk.running(
      `sensitive: all\n${PAIR}\nwatches: { tone: { between: [draft, soften], atMost: 1 } }`,
    );
    desk.task('draft').complete(0);
    desk.task('soften').complete(52_000);
    expect(trips(desk)).toMatchObject([{ moved: null, missing: undefined }]);
  });

  it('reports a missing field', () => {
    expect(trips(compared('atMost: 1', 0, undefined))).toMatchObject([{ moved: null, missing: 'soften' }]);
  });
});

describe('a watch across rounds', () => {
  const watching = (step: string, field: string) =>
    Desk.running(`steps: { work: ${step} }\nwatches: { aim: { across: work, field: ${field}, atMost: 2 } }`);

  it("compares each of a loop's passes with the first", () => {
    const desk = watching(
      '{ loop: { steps: { n: { script: "${{ pass }}" } }, until: "${{ pass == 4 }}", max: 5 } }',
      'n',
    );
    expect(trips(desk)).toMatchObject([{ from: 'work/1', to: 'work/4', moved: 3 }]);
  });

  it("compares each of a crew's hops", () => {
    const desk = watching('{ crew: { members: [a, b, c], root: a }, fallback: { value: 0 } }', 'n');
    desk.task(desk.openTasks[0]!).handOff('b', { n: 0 });
    desk.task(desk.openTasks[0]!).handOff('c', { n: 2 });
    desk.task(desk.openTasks[0]!).complete({ n: 4 });
    expect(trips(desk)).toMatchObject([{ agent: 'c', moved: 4 }]);
  });

  it("compares each of a cycle's plans, and not its final answer", () => {
    const desk = watching('{ cycle: { planner: a, roster: [b] } }', 'plan');
    for (const plan of [0, 5]) {
      desk.task(desk.openTasks[0]!).complete({ plan, tasks: [{ key: `k${plan}`, agent: 'b', input: plan }] });
      desk.task(desk.openTasks[0]!).complete();
    }
    desk.task('work/plan-3').complete({ output: 1 });
    expect(trips(desk)).toMatchObject([{ from: 'work/plan-1', to: 'work/plan-2', moved: 5 }]);
  });
});

it.each([
  ['between: [draft, sofen], atMost: 1', 'Unknown step "sofen". Did you mean "soften"?'],
  ['between: [draft, aside], atMost: 1', 'must stand beside "draft" and need it'],
  ['between: [draft], atMost: 1', 'Expected two steps'],
  ['across: draft, atMost: 1', 'Only a crew, a cycle or a loop has rounds'],
  ['between: [draft, soften]', 'One of the keys "atLeast", "atMost" is missing'],
  ['between: [draft, soften], atLeast: 2, atMost: 1', 'would always trip'],
])('refuses the watch { %s }', (watch, message) => {
  expect(() => Desk.running(`${PAIR}\nwatches: { tone: { ${watch} } }`)).toThrow(message);
});
