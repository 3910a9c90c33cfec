import { HybridClock, FakeClock } from '#clock';
import type { Identity } from '#contracts';
import type { Command } from '../commands.js';
import type { Machine } from '../machine.js';
import { actionMachine, ACTIONS_KEPT, actionViews, REFUSALS_KEPT } from './action-machine.js';
import { MAX_TOKENS_PER_NAMESPACE, tokenMachine } from './token-machine.js';

const clock = new FakeClock();
const hlc = new HybridClock(clock, 'spec').tick();

function drive<State>(machine: Machine<State, any>) {
  const log = {
    state: machine.empty(''),
    now: clock.now(),
    send(command: Command) {
      const decision = machine.decide(log.state, command, { now: log.now, hlc } as any);
      for (const event of decision.events) log.state = machine.evolve(log.state, event);
      return decision;
    },
    restated: () => machine.evolve(machine.empty(''), { ...machine.snapshot!(log.state), seq: 1 }),
  };
  return log;
}

describe('the tokens', () => {
  const adminOf = (...namespaces: string[]): Identity => ({ name: 'admin', roles: ['admin'], namespaces });
  let ids = 0;
  const creation = (name: string, namespaces: string[], more = {}, creator = adminOf('*')): Command => ({
    type: 'create-token',
    id: String(++ids),
    hash: 'hash',
    creator,
    request: { name, roles: ['viewer'], namespaces, ...more },
  });

  it('give a name to one token in a namespace, but for a rotation by one who oversees it', () => {
    const log = drive(tokenMachine);
    const codeOf = (command: Command) => log.send(command).refusal?.code;
    expect(codeOf(creation('ci', ['a', 'b']))).toBeUndefined();
    expect(codeOf(creation('ci', ['c']))).toBeUndefined();
    expect(codeOf(creation('ci', ['a']))).toBe('name-taken');
    expect(codeOf(creation('ci', ['*']))).toBe('name-taken');
    expect(codeOf(creation('ci', ['a'], { rotate: true }, adminOf('a')))).toBe('name-taken');
    expect(codeOf(creation('ci', ['a'], { rotate: true }, adminOf('a', 'b')))).toBeUndefined();
  });

  it('keep through a rotation the limits that it leaves out', () => {
    const log = drive(tokenMachine);
    const created = (more: object, creator?: Identity) => {
      expect(log.send(creation('shop', ['a'], more, creator)).refusal).toBeUndefined();
      return [...log.state.byId.values()].at(-1);
    };
    const inHours = (hours: number) => new Date(log.now + hours * 3_600_000).toISOString();
    created({ workflows: ['support'], grants: ['read'], ttl: '2h' });
    log.now += 3_600_000;
    const kept = { workflows: ['support'], agents: [], grants: ['read'], expiresAt: inHours(2) };
    expect(created({ rotate: true })).toMatchObject(kept);
    const changed = { workflows: [], agents: ['triage'], grants: ['read'], expiresAt: inHours(5) };
    expect(created({ rotate: true, agents: ['triage'], ttl: '5h' })).toMatchObject(changed);
    const passing = { ...adminOf('a'), expiresAt: inHours(1) };
    expect(created({ rotate: true }, passing)).toMatchObject({ ...changed, expiresAt: inHours(1) });
  });

  it('take a command twice as once, drop what has expired, and survive a snapshot', () => {
    const log = drive(tokenMachine);
    const brief = creation('brief', ['a'], { ttl: '1s' });
    expect([log.send(brief), log.send(brief)].map(({ events }) => events.length)).toEqual([1, 0]);
    log.now += 1000;
    const { events } = log.send(creation('brief', ['a']));
    expect(events.map(({ type }) => type)).toEqual(['token-expired', 'token-created']);
    expect(log.restated().byId).toEqual(log.state.byId);
    expect(log.state.byId.size).toBe(1);
  });

  it("keep one namespace from using up another's", () => {
    const log = drive(tokenMachine);
    for (let count = 0; count < MAX_TOKENS_PER_NAMESPACE; count++) log.send(creation(`t${count}`, ['a']));
    expect(log.send(creation('more', ['a'])).refusal).toMatchObject({ code: 'limit-exceeded' });
    expect(log.send(creation('more', ['b'])).refusal).toBeUndefined();
  });
});

describe('the actions', () => {
  function record() {
    const log = drive(actionMachine);
    const take = (id: string, code?: string, reason?: string) => {
      log.send({ type: 'begin-action', id, action: { action: 'cancel', target: id, reason } });
      log.send({ type: 'end-action', id, code });
    };
    return { log, take, views: () => actionViews(log.state) };
  }

  it('are not pushed out by any number of denials and refusals', () => {
    const { log, take, views } = record();
    take('kept');
    for (let count = 0; count <= ACTIONS_KEPT.count; count++) {
      take(`refused-${count}`, 'not-found');
      log.send({
        type: 'note-denials',
        id: `d${count}`,
        denials: { action: 'GET', cause: 'role', count: 1 },
      });
    }
    expect(views()).toHaveLength(REFUSALS_KEPT.count + 1);
    expect(views().at(-1)).toMatchObject({ target: 'kept', outcome: 'done' });
    expect(actionViews(log.restated())).toEqual(views());
  });

  it('keep the latest, within a count', () => {
    const { take, views } = record();
    for (let count = 0; count <= ACTIONS_KEPT.count; count++) take(String(count));
    expect([views().length, views().at(-1)?.target]).toEqual([ACTIONS_KEPT.count, '1']);
  });

  it('cut long reasons, and keep within a size', () => {
    const { take, views } = record();
    for (let count = 0; count < 1500; count++) take(String(count), undefined, '語'.repeat(4000));
    expect(views()[0]).toMatchObject({ target: '1499', reason: `${'語'.repeat(999)}…` });
    const bytes = views().reduce((sum, view) => sum + Buffer.byteLength(JSON.stringify(view)), 0);
    expect(bytes).toBeLessThanOrEqual(ACTIONS_KEPT.bytes);
    expect(bytes).toBeGreaterThan(ACTIONS_KEPT.bytes - 4000);
  });

  it('have one outcome, however often they are ended', () => {
    const { take, views } = record();
    take('once');
    take('once', 'not-found');
    expect(views()).toMatchObject([{ target: 'once', outcome: 'done' }]);
  });
});
