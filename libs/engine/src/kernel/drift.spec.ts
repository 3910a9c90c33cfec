import { Desk, RUN } from '../engine.fixture.js';
import { POLICY_LOG } from '../logs.js';

const chain = (head = '', first = '') => `${head}
steps:
  advise: { agent: a, ${first} }
  aside: { agent: d }
  check: { agent: b, input: "\${{ steps.advise.output }}" }
  pay: { agent: c, input: "\${{ steps.check.output }}" }`;
const RELOADING = 'onDrift: reload';

const answer = (desk: Desk, path: string, tax: string, rules?: string) =>
  desk.task(path).reply({ type: 'result', output: tax, worldModel: { rules, sources: { tax } } });
const toPolicy = (desk: Desk, command: object) => desk.send(command as any, POLICY_LOG);
const publish = (desk: Desk, version: string) =>
  toPolicy(desk, { type: 'publish-source', source: 'tax', version });
const drifts = (desk: Desk) => desk.events('drift-detected').map(({ data }) => data);
const reloads = (desk: Desk) => desk.log(POLICY_LOG).state.worlds.reloads;

function beginReload(desk: Desk) {
  const { command, ifTaken } = desk.sent().find(({ log }) => log === POLICY_LOG);
  toPolicy(desk, command);
  desk.send(ifTaken);
  return command;
}

describe('drift within a run', () => {
  it('is an agent behind what is published, reported once, and by default only reported', () => {
    const desk = Desk.running(chain());
    publish(desk, 'v2');
    answer(desk, 'advise', 'v1');
    answer(desk, 'check', 'v2');
    expect(drifts(desk)).toMatchObject([
      { agent: 'a', name: 'tax', believed: 'v1', current: 'v2', action: 'alert' },
    ]);
    expect(desk.openTasks).toContain('pay');
  });

  it.each([
    ['v9', 'v10', 'a'],
    ['v10', 'v9', 'b'],
  ])('is two agents at %s and %s, of which %s is the stale one', (first, second, agent) => {
    const desk = Desk.running(chain());
    answer(desk, 'advise', first);
    answer(desk, 'check', second);
    expect(drifts(desk)).toMatchObject([{ agent, believed: 'v9', current: 'v10' }]);
  });

  it.each([
    ['kyc@1', 'kyc@2', 1],
    ['kyc@1', 'aml@2', 0],
    ['Be kind.', 'Be strict.', 0],
  ])('compares the rules %j and %j only if they are one set', (first, second, count) => {
    const desk = Desk.running(chain());
    answer(desk, 'advise', 'v1', first);
    answer(desk, 'check', 'v1', second);
    expect(drifts(desk)).toHaveLength(count);
  });

  it("is no disagreement during a new build's grace", () => {
    const desk = Desk.running(chain());
    for (const build of ['old', 'new']) toPolicy(desk, { type: 'note-build', agent: 'b', build });
    answer(desk, 'advise', 'v1');
    answer(desk, 'check', 'v2');
    desk.now += desk.limits.rolloutGraceMs;
    answer(desk, 'pay', 'v1');
    expect(drifts(desk)).toMatchObject([{ agent: 'c', peer: 'b' }]);
  });
});

describe('the policy to reload', () => {
  it('keeps a stale result from counting, and has the task done again once the agent has confirmed', () => {
    const desk = Desk.running(chain(RELOADING));
    publish(desk, 'v2');
    expect(answer(desk, 'advise', 'v1').refusal?.code).toBe('drift');
    expect(desk.openTasks).toEqual(['aside']);
    const { wanted } = beginReload(desk);
    expect(desk.task('advise').ack().refusal?.message).toContain('reloading');
    toPolicy(desk, { type: 'confirm-reload', agent: 'a', wanted: { sources: { tax: 'v1' } } });
    expect(reloads(desk).size).toBe(1);
    toPolicy(desk, { type: 'confirm-reload', agent: 'a', wanted });
    desk.skip();
    expect(desk.task('advise').attempt).toBe(1);
    answer(desk, 'advise', 'v2');
    expect(desk.task('check').input).toBe('v2');
  });

  it('holds a handoff to the same rule as a result', () => {
    const desk = Desk.running(`${RELOADING}\nsteps:\n  s: { crew: { members: [a, b] } }`);
    const handOff = (tax: string) =>
      desk
        .task(desk.openTasks[0]!)
        .reply({ type: 'handoff', to: 'b', input: tax, worldModel: { sources: { tax } } });
    publish(desk, 'v2');
    expect(handOff('v1').refusal?.code).toBe('drift');
    toPolicy(desk, { type: 'confirm-reload', agent: 'a', wanted: beginReload(desk).wanted });
    expect(handOff('v2').refusal).toBeUndefined();
    expect(desk.task(desk.openTasks[0]!).input).toBe('v2');
    expect(desk.events('task-handed-off')[0].data.worldModel.value).toEqual({ sources: { tax: 'v2' } });
  });

  it('redoes an earlier result that a later one shows up, with what followed from it and nothing else', () => {
    const desk = Desk.running(chain(RELOADING));
    desk.task('aside').complete();
    answer(desk, 'advise', 'v1');
    answer(desk, 'check', 'v2');
    expect([desk.openTasks, desk.states.pay]).toEqual([[], 'pending']);
    expect(beginReload(desk)).toMatchObject({ agent: 'a', wanted: { sources: { tax: 'v2' } } });
    for (const path of ['advise', 'check', 'pay']) answer(desk, path, 'v2');
    expect(desk.view).toMatchObject({
      state: 'completed',
      steps: { advise: { attempts: 2 }, aside: { attempts: 1 }, pay: { attempts: 1 } },
    });
  });

  it('asks a person where redoing could repeat a side effect', () => {
    const desk = Desk.running(chain(RELOADING, 'compensate: { agent: d }'));
    answer(desk, 'advise', 'v1');
    desk.task('aside').complete();
    desk.task('check').ack();
    answer(desk, 'check', 'v2');
    desk.now += 3_600_000;
    desk.send({ type: 'tick' });
    expect(desk.openTasks).toEqual([]);
    expect([desk.states.pay, desk.reviews]).toMatchObject(['pending', [{ reason: 'drift', actual: 'v2' }]]);
    for (const reason of [undefined, ' \u200b'])
      expect(desk.review('approve', { reason }).refusal?.code).toBe('reason-required');
    desk.review('approve', { reason: 'Harmless.' });
    expect(desk.task('pay').input).toBe('v2');
  });

  it('sets its question aside when the task is taken over', () => {
    const desk = Desk.running(chain(RELOADING, 'compensate: { agent: d }'));
    answer(desk, 'advise', 'v1');
    answer(desk, 'check', 'v2');
    toPolicy(desk, { type: 'freeze', scope: 'run', target: RUN, reason: 'Look.' });
    desk.send({ type: 'take-over', step: 'check', action: 'retry' });
    expect(desk.events('step-superseded').map(({ node }) => node)).toEqual(['check/drift']);
  });

  it('lets no interrupt restart a task whose result awaits a person', () => {
    const desk = Desk.running(chain(RELOADING, 'compensate: { agent: d }'));
    answer(desk, 'advise', 'v1');
    answer(desk, 'check', 'v2');
    expect(desk.send({ type: 'interrupt', step: 'check', reason: 'Wait.' }).refusal?.code).toBe(
      'not-running',
    );
  });

  it('ends under an agent that confirms and stays stale', () => {
    const desk = Desk.running(`${RELOADING}\nsteps: { s: { agent: a, retry: { attempts: 1 } } }`);
    publish(desk, 'v2');
    for (let round = 0; round < 2; round++) {
      answer(desk, 's', 'v1');
      toPolicy(desk, { ...beginReload(desk), type: 'confirm-reload' });
    }
    answer(desk, 's', 'v1');
    expect(desk.view.error?.code).toBe('drift');
  });

  it.each([
    ['completed', 0],
    ['failed', 1],
  ])('asks a person when a reload is not confirmed in time; the question %s', (state, freezes) => {
    const desk = new Desk();
    toPolicy(desk, { type: 'request-reload', agent: 'a', wanted: { sources: { tax: 'v2' } } });
    desk.now += desk.limits.reloadTimeoutMs;
    toPolicy(desk, { type: 'tick' });
    const [{ log, command }] = desk.sent(POLICY_LOG);
    desk.send(command, RUN);
    expect(desk.reviews).toMatchObject([{ reason: 'reload-failed', actual: { agent: 'a' } }]);
    toPolicy(desk, { type: 'run-report', run: log, node: command.origin.node, outcome: { state } });
    expect([reloads(desk).size, desk.log(POLICY_LOG).state.freezes.size]).toEqual([0, freezes]);
  });
});

describe('builds', () => {
  const ack = (desk: Desk, path: string, build: string) =>
    desk.task(path).reply({ type: 'ack', nonce: build, hash: desk.task(path).hash, build }).refusal?.code;

  it('a run that pins them stays with the build that it began with, until that is retired', () => {
    const desk = Desk.running('pinBuilds: true\nsteps: { one: { agent: a }, two: { agent: a } }');
    expect([ack(desk, 'one', 'old'), ack(desk, 'two', 'new')]).toEqual([undefined, 'wrong-build']);
    toPolicy(desk, { type: 'retire-build', agent: 'a', build: 'old', isRetired: true });
    expect(ack(desk, 'two', 'old')).toBe('wrong-build');
    desk.skip();
    expect([ack(desk, 'two', 'new'), desk.task('two').attempt]).toEqual([undefined, 1]);
  });
});
