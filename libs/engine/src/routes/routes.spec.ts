import { Desk, RUN } from '../engine.fixture.js';
import { POLICY_LOG, trialLog } from '../logs.js';
import { policyMachine } from '../policy/policy-machine.js';
import { cancelsOfShadows, routeView } from './index.js';

const FLEET = `
- { kind: Contract, name: job, version: 1.0.0 }
- { kind: Agent, name: a, serves: [job@1] }
- { kind: Agent, name: b, serves: [job@1], mailbox: false, roster: [d] }
- { kind: Agent, name: c, serves: [job@1] }
`;
const route = (terms: string) => `- { kind: Route, name: r, contract: job@1, ${terms} }\n`;
const workflow = (step: string, more = '') =>
  `- { kind: Workflow, name: w, ${more} steps: { s: { ${step} } } }\n`;
const trial = (sampleSize: number) => `trial: { baseline: a, candidate: b, sampleSize: ${sampleSize} }`;
const SHADOWED = 'weights: { a: 1 }, shadow: { agent: b }';
const MANY = 'contract: job@1, forEach: "${{ input }}", concurrency: 1000';

function running(terms: string, step = 'contract: job@1', input: unknown = 'x', more = '') {
  const desk = new Desk(FLEET + route(terms) + workflow(step, more));
  desk.start(input);
  return desk;
}
const items = (length: number) => Array.from({ length }, (_, at) => at);
const drawn = (desk: Desk, agent: string) =>
  desk.events('route-chosen').filter(({ data }) => data.agent === agent);
const commands = (desk: Desk, type: string) => desk.sent().filter((one) => one?.command?.type === type);
const trials = (desk: Desk) => desk.log(POLICY_LOG).state.trials;

/** A desk of its own, on which the shadow that `real` has just cast is the run. */
function shadowOf(real: Desk, definitions = FLEET): Desk {
  const desk = new Desk(definitions);
  desk.send(commands(real, 'start')[0].command);
  return desk;
}

describe('a definition', () => {
  it.each([
    ['weights: { a: 0 }', 'at least one above 0'],
    ['weights: { a: -1, b: 1 }', 'a weight from 0 to'],
    ['weights: { a: 1, d: 1 }', 'd, which does not serve job@1'],
    ['weights: { a: 1, nobody: 1 }', 'Unknown agent "nobody"'],
    ['weights: { a: 1, b: 1 }, shadow: { agent: b }', "can't be the shadow too"],
    [`weights: { a: 1 }, ${trial(10)}`, 'b would get no tasks'],
    [`weights: { a: 1, b: 9 }, ${trial(10)}`, 'Lower its weight'],
    ['weights: { a: 1, b: 1 }, trial: { baseline: a, candidate: b }', '"sampleSize" is missing'],
  ])('with %s is refused', (terms, message) => {
    expect(() => new Desk(FLEET + route(terms))).toThrow(message);
  });

  it.each([
    ['{ kind: Agent, name: a }', 'a, which does not serve'],
    ['{ kind: Route, name: other, contract: job@1, weights: { c: 1 } }', 'only one route'],
    ['{ kind: Contract, name: job, version: 1.1.0, financial: true }', 'can have no shadow'],
    [
      '[{ kind: RateLimit, name: p, tasksPerMinute: 9 }, { kind: Agent, name: b, serves: job@1, rate: p }, { kind: Agent, name: d, rate: p }]',
      'whose work it would delay',
    ],
  ])('is not broken later by %s', (change, message) => {
    const desk = new Desk(FLEET + route(SHADOWED));
    expect(() => desk.apply(change)).toThrow(message);
  });
});

describe('weights', () => {
  it('split the tasks, while a trial samples both sides at one rate', () => {
    const desk = running(`weights: { a: 80, b: 20 }, ${trial(1000)}`, MANY, items(600));
    const enrolled = (agent: string) => drawn(desk, agent).filter(({ data }) => data.trial === 1).length;
    expect(drawn(desk, 'c')).toEqual([]);
    expect(Math.abs(drawn(desk, 'b').length - 120)).toBeLessThan(30);
    expect(enrolled('b')).toBe(drawn(desk, 'b').length);
    expect(Math.abs(enrolled('a') - 120)).toBeLessThan(30);
  });

  it('pass over an agent that is frozen, and enrol nothing meanwhile', () => {
    const desk = new Desk(FLEET + route(`weights: { a: 1, b: 1 }, ${trial(10)}`) + workflow(MANY));
    desk.send({ type: 'freeze', scope: 'agent', target: 'a', reason: 'Why not.' }, POLICY_LOG);
    desk.start(items(20));
    expect(drawn(desk, 'b')).toHaveLength(20);
    expect(commands(desk, 'note-sample')).toEqual([]);
  });

  it('keep one key with one agent', () => {
    const desk = running('weights: { a: 1, b: 1 }', `${MANY}, affinity: "k\${{ item % 10 }}"`, items(40));
    const agents = desk.events('route-chosen').map(({ data }) => data.agent);
    expect(new Set(agents).size).toBe(2);
    expect(agents).toEqual(items(4).flatMap(() => agents.slice(0, 10)));
  });
});

describe('a shadow', () => {
  it('leaves the run to close without it', () => {
    const desk = running(SHADOWED);
    expect(commands(desk, 'start')[0].command).toMatchObject({ target: { agent: 'b' }, shadowOf: RUN });
    desk.task('s/via').complete('real');
    expect(desk.view).toMatchObject({ state: 'completed', output: { s: 'real' } });
  });

  it('knows what it is, has no grants and no colleagues, and tells no run, webhook or breaker of its end', () => {
    const hook = '- { kind: Webhook, name: h, url: "http://127.0.0.1/" }';
    const desk = shadowOf(
      running(SHADOWED, undefined, 'x', 'grants: [pay],'),
      FLEET.replace('false', 'true') + hook,
    );
    const task = desk.task('');
    expect(task).toMatchObject({
      shadow: true,
      input: 'x',
      contract: 'job@1.0.0',
      authority: { grants: [] },
    });
    expect(task.roster).toBeUndefined();
    task.ack();
    expect(task.suspend({ q: { type: 'ask', question: 'May I?' } }).refusal?.code).toBe('not-allowed');
    for (const op of ['mail.send', 'topic.publish'])
      expect(task.reply({ type: 'call', key: op, op, args: {} }).refusal?.code).toBe('not-allowed');
    task.fail();
    expect(desk.effects.find(({ type }) => type === 'release')).toMatchObject({
      agent: 'b',
      call: undefined,
    });
    desk.skip();
    desk.task('').complete();
    expect(desk.view.state).toBe('completed');
    expect(desk.sent()).toEqual([]);
  });

  it('has only the grants that both its route and the run have, and passes only its own ceiling', () => {
    const real = running(
      'weights: { a: 1 }, shadow: { agent: b, grants: [read, mint] }',
      undefined,
      'x',
      'grants: [read, pay],',
    );
    const { command } = commands(real, 'start')[0];
    expect(command.authority.grants).toEqual(['read']);
    expect(new Desk(FLEET).decide(command).ceilings).toMatchObject([{ index: 'open:shadows' }]);
  });

  it('is not made for a critical step, nor for one that can be undone, nor in their child runs', () => {
    const critical = running(SHADOWED, 'contract: job@1, critical: true');
    critical.review('approve');
    const undoable = running(SHADOWED, 'contract: job@1, compensate: { agent: d }');
    const children = ['critical: true', 'compensate: { agent: d }'].map((option) => {
      const definitions = `${FLEET + route(SHADOWED) + workflow(`workflow: inner, ${option}`)}- { kind: Workflow, name: inner, steps: { s: { contract: job@1 } } }`;
      const parent = new Desk(definitions);
      parent.start();
      if (parent.reviews.length > 0) parent.review('approve');
      return shadowOf(parent, definitions);
    });
    for (const desk of [critical, undoable, ...children]) {
      expect(desk.events('route-chosen')).toHaveLength(1);
      expect(desk.events('shadow-cast')).toEqual([]);
    }
  });

  it("of a private run is masked whole, and can't outrun its erasure", () => {
    const real = running(
      SHADOWED,
      undefined,
      { id: 7, pin: 1234 },
      'sensitive: [input.pin], subject: "${{ input.id }}",',
    );
    const key = real.effects.flatMap((effect) => (effect.type === 'send' ? effect.key : []))[0]!;
    expect(JSON.stringify(shadowOf(real).view)).not.toContain('1234');
    expect(cancelsOfShadows(real.run, 'Erased.')).toMatchObject([
      { command: { start: { subjects: ['7'] } } },
    ]);
    real.send({ type: 'cancel', reason: 'Erased.' });
    real.send({ type: 'erase' });
    expect(real.render(key)).toBeUndefined();
  });
});

describe("a trial's task", () => {
  const ON_TRIAL = `${SHADOWED}, ${trial(10)}`;
  const resultOf = (desk: Desk) => commands(desk, 'note-sample')[0].command.result;

  it('is measured from its first start, retries included', () => {
    const desk = running(ON_TRIAL, 'contract: job@1, retry: { backoff: 0s }');
    expect(resultOf(desk)).toBeUndefined();
    desk.now += 5000;
    desk.task('s/via').ack();
    desk.task('s/via').fail({ usage: { costUsd: 0.25 } });
    desk.now += 70;
    desk.task('s/via').complete(1, { costUsd: 0.5 });
    expect(resultOf(desk)).toEqual({ isSuccess: true, costUsd: 0.75, tokens: undefined, latencyMs: 70 });
  });

  it('has failed if it ran out of time, and says nothing if it was canceled', () => {
    const late = running(ON_TRIAL, 'contract: job@1, ttl: 1s');
    late.skip();
    expect(resultOf(late)).toEqual({ isSuccess: false });
    const canceled = running(ON_TRIAL);
    canceled.send({ type: 'cancel', reason: 'No need.' });
    expect(resultOf(canceled)).toBe('void');
  });

  it('is none of a rewind', () => {
    const desk = new Desk(FLEET + route(ON_TRIAL) + workflow('contract: job@1'));
    desk.start(1, { rewindOf: { run: RUN, step: 's', reason: 'Again.' } });
    expect([...commands(desk, 'start'), ...commands(desk, 'note-sample')]).toEqual([]);
  });
});

describe('a trial', () => {
  const EVEN = 'weights: { a: 1, b: 1 }';
  const onTrial = () => new Desk(FLEET + route(`${EVEN}, ${trial(2)}`));
  const note = (desk: Desk, id: string, isSuccess?: boolean | 'void') => {
    const result = typeof isSuccess === 'boolean' ? { isSuccess } : isSuccess;
    return desk.send({ type: 'note-sample', id, agent: id[0]!, result }, trialLog(1));
  };
  const promote = (desk: Desk, more: object = {}, version = trials(desk).version) =>
    desk.send(
      { type: 'promote', trial: 1, audit: { version, promotable: false, verdict: 'No.' }, ...more },
      POLICY_LOG,
    ).refusal?.code;
  const weights = (desk: Desk) =>
    routeView(desk.log(POLICY_LOG).state.catalog.Route.get('r'), trials(desk)).weights;

  it('counts the first tasks to begin, once each, however slow they are', () => {
    const desk = onTrial();
    for (const id of ['a1', 'a2', 'b1', 'b2', 'b3']) note(desk, id);
    note(desk, 'a1', 'void');
    for (const id of ['b3', 'b4', 'b1', 'b1', 'a2', 'a3']) note(desk, id, true);
    note(desk, 'a1');
    expect(desk.sent(trialLog(1))).toEqual([]);
    note(desk, 'b2', false);
    desk.send(desk.sent(trialLog(1))[0].command, POLICY_LOG);
    expect(trials(desk).family).toMatchObject([
      {
        state: 'complete',
        arms: { baseline: { successes: 2, trials: 2 }, candidate: { successes: 1, trials: 2 } },
      },
    ]);
    expect(note(desk, 'b5', true).events).toEqual([]);
  });

  it('goes on under new weights, and stays in the family when its terms change or its route is removed', () => {
    const desk = onTrial();
    desk.apply(route(`weights: { a: 5, b: 1 }, ${trial(2)}`));
    desk.apply(route(`${EVEN}, ${trial(3)}`));
    desk.send({ type: 'remove', kind: 'Route', name: 'r' }, POLICY_LOG);
    desk.apply(route(`${EVEN}, ${trial(3)}`));
    expect(trials(desk).family.map(({ state }: any) => state)).toEqual(['abandoned', 'abandoned', 'running']);
  });

  it('is promoted against its audit only with a reason, which is kept, and the same file does not undo that', () => {
    const desk = onTrial();
    desk.actor = 'lead';
    expect(promote(desk)).toBe('no-evidence');
    expect(promote(desk, { override: true, reason: '\u200b' })).toBe('reason-required');
    expect(promote(desk, { override: true, reason: 'Forced.' }, 0)).toBe('target-changed');
    expect(promote(desk, { override: true, reason: 'a is being retired.' })).toBeUndefined();
    desk.apply(route(`${EVEN}, ${trial(2)}`));
    expect(weights(desk)).toEqual({ a: 0, b: 2 });
    expect(trials(desk).family).toMatchObject([
      {
        state: 'abandoned',
        promotion: { by: 'lead', overridden: true, reason: 'a is being retired.', verdict: 'No.' },
      },
    ]);
    desk.apply(route('weights: { b: 1 }'));
    expect(weights(desk)).toEqual({ b: 1 });
  });

  it("can't be got round by weights, even in two steps", () => {
    const desk = onTrial();
    expect(() => desk.apply(route('weights: { b: 1 }'))).toThrow('muster routes promote r');
    desk.apply(route(EVEN));
    expect(() => desk.apply(route('weights: { a: 1, b: 99 }'))).toThrow('muster routes promote r');
  });

  it('begins from nothing in a new family, which says what it dropped, also after a snapshot', () => {
    const desk = onTrial();
    note(desk, 'a1', true);
    expect(desk.send({ type: 'begin-family', reason: ' ' }, POLICY_LOG).refusal?.code).toBe(
      'reason-required',
    );
    desk.send({ type: 'begin-family', reason: 'A new year.' }, POLICY_LOG);
    expect(trials(desk)).toMatchObject({
      family: [{ trial: 2, state: 'running' }],
      begun: { reason: 'A new year.', droppedTrials: 1 },
    });
    expect(note(desk, 'a2', true).events).toMatchObject([{ type: 'sample-closed', data: { isFull: false } }]);

    const { state } = desk.log(POLICY_LOG);
    const restated: any = { ...policyMachine.snapshot!(state), seq: state.seq };
    expect(policyMachine.evolve(policyMachine.empty(POLICY_LOG), restated)).toEqual(state);
  });
});
