import { MASK, Payload } from '#contracts';
import { Desk, RUN } from '../engine.fixture.js';
import { eventView } from '../views/event-view.js';
import { runView, taskViews } from '../views/run-view.js';

const EMAIL = 'ada@example.org';
const INPUT = { who: { email: EMAIL, age: 36 }, order: 'o-1' };
const MARKED = 'sensitive: [input.who.email]\n';
const served = (agent: string, paths: string, more = '') =>
  `kind: Contract\nname: k\nversion: 1.0.0\nsensitive: [${paths}]\n---\nkind: Agent\nname: ${agent}\nserves: [k@1]\n---\n${more}`;

function running(body: string, before = '', input: unknown = INPUT) {
  const desk = new Desk(`${before}\n---\nkind: Workflow\nname: w\n${body}`, { backoffMs: 0 });
  desk.start(input);
  return desk;
}

function shown(desk: Desk, id = RUN) {
  const { state, events } = desk.log(id);
  const trace = events.map((event) => eventView(event, state.run.veil));
  const inputOf = (path: string) =>
    trace.find(({ type, node }) => type === 'step-opened' && node === path)!.data.input;
  return {
    inputOf,
    text: JSON.stringify([runView(state.run), taskViews(state.run, 'default'), trace]).toLowerCase(),
  };
}

describe('a run is private', () => {
  it.each([
    ['steps: { s: { agent: a } }', served('a', 'input.x'), true],
    ['steps: { s: { contract: k@1 } }', served('b', 'input.x'), true],
    ['steps: { s: { crew: { members: [a, b] } } }', served('b', 'output.x'), true],
    [
      'steps: { s: { agent: a } }',
      served('c', 'input.x', 'kind: Agent\nname: a\nroster: [b]\n---\nkind: Agent\nname: b\nadvisor: c'),
      true,
    ],
    [
      'steps: { s: { workflow: inner } }',
      `kind: Workflow\nname: inner\n${MARKED}steps: { s: { agent: a } }`,
      true,
    ],
    ['subject: ${{ input.order }}\nsteps: { s: { agent: a } }', '', true],
    ['steps: { s: { agent: a } }', served('b', 'input.x', 'kind: Agent\nname: a\nmailbox: true'), true],
    ['steps: { s: { agent: a } }', served('b', 'input.x'), undefined],
    ['steps: { s: { agent: a } }', 'kind: Agent\nname: a\nmailbox: true', undefined],
  ])('for %j beside %j: %s', (body, before, isPrivate) => {
    expect(running(body, before).view.sensitive).toBe(isPrivate);
  });

  it('and is refused if its input gives no subject', () => {
    const desk = new Desk('kind: Workflow\nname: w\nsubject: ${{ input.id }}\nsteps: { s: { agent: a } }');
    for (const input of [{}, { id: '' }, { id: [1] }])
      expect(desk.start(input).refusal?.code).toBe('invalid-input');
    desk.start({ id: 17 });
    expect(desk.run.terms.subjects).toEqual(['17']);
  });
});

it('masks a short value that an agent echoes under the same key', () => {
  const desk = running('sensitive: [input.card.cvv]\nsteps: { s: { agent: a } }', '', {
    card: { cvv: '737' },
  });
  desk.task('s').complete({ got: { cvv: 737 }, other: { cvv: 738 }, count: 737 });
  expect(desk.view.output).toEqual({ s: { got: { cvv: MASK }, other: { cvv: 738 }, count: 737 } });
});

describe('an expression', () => {
  it.each([
    ['input', { who: { email: MASK, age: 36 }, order: 'o-1' }],
    ['input.who', { email: MASK, age: 36 }],
    ['input.who.age + 1', 37],
    ['size(input.who.email)', MASK],
    ["input.who[input.order == '' ? 'age' : 'email'] == ''", MASK],
    ['size(input.who)', MASK],
    ['[input.who].map(one, size(one.email))', MASK],
  ])('%s is shown as %j, in later steps too', (expression, expected) => {
    const desk = running(`${MARKED}steps:
  one: { script: { got: "\${{ ${expression} }}", plain: "\${{ input.order }}" } }
  two: { script: "\${{ steps.one.output.got }}" }`);
    expect(desk.view.output).toEqual({ one: { got: expected, plain: 'o-1' }, two: expected });
  });

  it('keeps what it quotes out of its error', () => {
    const desk = running(`${MARKED}steps: { one: { script: "\${{ int(input.who.email) }}" } }`);
    expect(desk.run.closed.data.error.message).toContain(EMAIL);
    expect(desk.view.error).toEqual({ code: 'expression-error', message: MASK });
  });

  it('gives a hash for a key or a thread, if it reads a mark', () => {
    const keys = (path: string) => `fairnessKey: "\${{ ${path} }}"`;
    const desk = running(`sensitive: [input.order]
steps:
  one: { agent: a, ${keys('input.order')} }
  two: { agent: a, ${keys('input.who.age')} }
  three: { agent: a, thread: "\${{ input.order }}" }`);
    expect(desk.events('task-scheduled').map(({ data }) => data.fairnessKey)).toEqual([
      expect.stringMatching(/^sha256:/),
      '36',
    ]);
    expect(desk.run.nodes.get('three').opening.thread).toMatch(/^[\da-f]{32}$/);
  });
});

describe("a contract's marks", () => {
  it('mask a value where it comes from, before its task has opened, and its agent gets it', () => {
    const desk = running(
      `steps:
  first: { agent: b, input: null }
  each: { agent: a, forEach: "\${{ steps.first.output }}", input: { to: "\${{ input.who.email }}", pin: "\${{ item.pin }}" } }`,
      served('a', 'input.to, input.pin'),
    );
    expect(desk.view.input).toEqual({ who: { email: MASK, age: 36 }, order: 'o-1' });
    desk.task('first').complete([{ pin: 7, n: 1 }]);
    expect(desk.view.steps.first!.output).toEqual([{ pin: MASK, n: 1 }]);
    expect(desk.task('each/0')).toMatchObject({ sensitive: true, input: { to: EMAIL, pin: 7 } });
  });

  // 42 is too short to be found as a quote, so only the marks can mask it.
  it.each([
    ['{ agent: a, fallback: { value: 1 }, critical: false }', 's/try-1', { pin: MASK, n: 1 }],
    ['{ agent: a, forEach: [1], minSuccess: 1 }', 's/0', [{ output: { pin: MASK, n: 1 } }]],
    ['{ contract: k@1 }', 's/via', { pin: MASK, n: 1 }],
    [
      '{ loop: { steps: { t: { agent: a } }, until: "${{ true }}", max: 2 } }',
      's/1/t',
      { t: { pin: MASK, n: 1 } },
    ],
    ['{ crew: { members: [a, b] } }', 's/hop-0', { pin: MASK, n: 1 }],
    ['{ vote: { agents: [a, b], majority: 0.5, tieBreaker: a } }', 's/by-a', MASK],
  ])('on an output pass through %s', (step, path, expected) => {
    const desk = running(
      `steps:\n  s: ${step}\n  next: { script: "\${{ steps.s.output }}" }`,
      served('a', 'output.pin'),
    );
    desk.task(path).reply({ type: 'checkpoint', key: 'draft', value: { pin: 42 } });
    desk.task(path).complete({ pin: 42, n: 1 });
    for (const other of desk.openTasks) desk.task(other).complete(0);
    expect(desk.view.steps.next!.output).toEqual(expected);
    expect(shown(desk).text).not.toContain('"pin":42');
  });

  it('settle in a loop that nests what it read', () => {
    const desk = running(`${MARKED}steps:
  s: { loop: { max: 2, until: "\${{ pass == 2 }}", steps: { t: { script: { l: "\${{ previous }}", r: "\${{ previous }}", who: "\${{ input.who }}" } } } } }`);
    expect(desk.view.state).toBe('completed');
    expect(shown(desk).text).not.toContain(EMAIL);
  });
});

describe('what an agent quotes', () => {
  it('is masked in its checkpoints, errors and output, and the rest stays', () => {
    const desk = running(`${MARKED}steps: { s: { agent: a } }`);
    desk.task('s').reply({ type: 'checkpoint', key: EMAIL, value: [`Dear ${EMAIL}`] });
    desk.task('s').fail({ error: { code: 'boom', message: `No ${EMAIL}.` } });
    desk.task('s').complete({ loud: EMAIL.toUpperCase(), by: { [EMAIL]: 1 }, verdict: 'fine' });
    expect(desk.view.output).toEqual({ s: { loud: MASK, by: MASK, verdict: 'fine' } });
    expect(shown(desk).text).not.toContain(EMAIL);
    expect(shown(desk).text).toContain('"code":"boom"');
  });

  it('stays masked on its way into a child run, and out of one', () => {
    const desk = running(
      `${MARKED}steps:\n  s: { agent: b }\n  c: { workflow: inner, input: "\${{ steps.s.output }}" }`,
      served(
        'a',
        'output.iban',
        'kind: Workflow\nname: inner\nsteps: { find: { agent: a }, fail: { script: "${{ int(steps.find.output.note) }}" } }',
      ),
    );
    desk.task('s').complete(`Write to ${EMAIL}`);
    const [{ log: child, command: start }] = desk.sent();
    desk.send(start, child);
    const { id, token } = JSON.parse(
      desk.render(`task:${desk.events('task-scheduled', child)[0].seq}`, child).body,
    );
    const reply = {
      type: 'result',
      id,
      token,
      output: { iban: 'DE8937040044', note: 'Pay DE8937040044' },
    } as const;
    desk.send({ type: 'reply', attempt: Number(id.split('.')[2]), reply }, child);
    const { command: report } = desk.sent(child).find(({ command }) => command?.type === 'run-report');
    expect(report.quotes.value).toEqual(['de8937040044']);
    desk.send(report);
    expect(desk.run.veil.value(Payload.of('Pay DE8937040044'))).toBe(MASK);
    expect(shown(desk, child).text + shown(desk).text).not.toMatch(/ada@|de8937/);
  });
});

it('keeps a quote out of the answer to a review that has closed', () => {
  const desk = running(`${MARKED}steps: { look: { review: { actual: 1 } } }`);
  const review = desk.run.nodes.get('look').openedSeq;
  desk.send({ type: 'cancel', reason: `${EMAIL} left.` });
  const { refusal } = desk.send({ type: 'decide-review', review, verdict: 'approve' });
  expect(refusal?.message).toBe(`The review is closed. ${MASK}`);
});

it('masks every payload and text with `all`, in a child run too', () => {
  const desk = running(
    'sensitive: all\nsteps: { s: { agent: a }, c: { workflow: inner } }',
    'kind: Workflow\nname: inner\nsteps: { t: { script: reworded } }',
  );
  const [{ log: child, command: start }] = desk.sent();
  desk.send(start, child);
  desk.task('s').fail({ error: { code: 'boom', message: 'reworded' } });
  desk.task('s').complete('reworded');
  desk.send({ type: 'cancel', reason: 'reworded' });
  expect(desk.view).toMatchObject({ input: MASK, error: { code: 'canceled', message: MASK } });
  expect(shown(desk, child).text + shown(desk).text).not.toMatch(/reworded|o-1/);
});

it('masks a review, takes no mask for a correction, and approves the real value', () => {
  const desk = running(`${MARKED}steps:
  look: { review: { actual: "\${{ input.who }}", expected: { email: other } } }
  use: { agent: a, input: "\${{ steps.look.output }}" }`);
  expect(desk.reviews).toMatchObject([{ actual: { email: MASK, age: 36 }, expected: { email: MASK } }]);
  const output = { email: MASK, age: 37 };
  expect(desk.review('correct', { output, reason: 'Older.' }).refusal?.message).toContain('which is a mask');
  desk.review('approve', { reason: 'Fine.' });
  expect(desk.task('use').input).toEqual(INPUT.who);
  expect(shown(desk).inputOf('use')).toEqual({ email: MASK, age: 36 });
});
