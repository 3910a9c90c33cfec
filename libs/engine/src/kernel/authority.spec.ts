import type { Principal } from '#contracts';
import { Desk } from '../engine.fixture.js';

const TELLER: Principal = { name: 'teller', roles: ['submitter'], grants: ['read', 'pay', 'close'] };
const AGENTS = `
kind: Agent
name: a
grants: [read, pay, refund]
roster: [b]
mayHandOffTo: [b]
mayWriteTo: []
---
kind: Agent
name: b
grants: [read, close, refund]`;
const BRIEF = {
  type: 'delegate',
  agent: 'b',
  objective: '.',
  outputFormat: '.',
  tools: [],
  sources: [],
  boundaries: [],
  callBudget: 1,
};

function started(body: string, principal = TELLER, more = '') {
  const desk = new Desk(`${AGENTS}\n---\n${more}\n---\nkind: Workflow\nname: w\n${body}`);
  desk.actor = principal.name;
  return { desk, refusal: desk.start(null, { principal }).refusal };
}
const denials = (desk: Desk) =>
  desk.events('access-denied').map(({ data }) => `${data.by} ${data.action} ${data.target}`);

describe("a task's authority", () => {
  it('names whom it acts for, and restricts nothing unless someone has', () => {
    const { desk } = started('steps: { s: { agent: c } }', { name: 'root', roles: ['admin'] });
    expect(desk.task('s').authority).toEqual({ chain: ['root', 'c'] });
  });

  it('narrows with the workflow, each handoff, each delegation and each plan', () => {
    const { desk } = started(
      'grants: [read, pay]\nsteps:\n  s: { agent: a }\n  t: { crew: { members: [a, b] } }\n  u: { cycle: { planner: b, roster: [c] } }',
    );
    expect(desk.task('s').authority).toEqual({ chain: ['teller', 'a'], grants: ['read', 'pay'] });
    desk.task('s').suspend({ all: BRIEF, none: { ...BRIEF, grants: ['refund'] } });
    desk.task('t/hop-0').handOff('b');
    desk.task('u/plan-1').complete({ tasks: [{ key: 'x', agent: 'c' }] });
    expect(['s/@all', 's/@none', 't/hop-1', 'u/round-1/@x'].map((path) => desk.task(path).authority)).toEqual(
      [
        { chain: ['teller', 'a', 'b'], grants: ['read'] },
        { chain: ['teller', 'a', 'b'], grants: [] },
        { chain: ['teller', 'a', 'b'], grants: ['read'] },
        { chain: ['teller', 'b', 'c'], grants: ['read'] },
      ],
    );
  });

  it('reaches a child run no wider', () => {
    const inner = 'kind: Workflow\nname: inner\ngrants: [pay, close]\nsteps: { s: { agent: c } }';
    const { desk } = started('grants: [read, pay]\nsteps: { s: { workflow: inner } }', TELLER, inner);
    const [{ log, command }] = desk.sent();
    desk.actor = undefined;
    desk.send(command, log);
    expect(desk.events('task-scheduled', log)[0].data.authority).toEqual({
      chain: ['teller', 'c'],
      grants: ['pay'],
    });
  });

  it('grows only by a person who holds the grant, for that task alone', () => {
    const { desk } = started('steps: { s: { agent: a } }');
    expect(desk.task('s').suspend({ k: { type: 'authorize', grant: 'close' } }).refusal?.code).toBe(
      'forbidden',
    );
    desk.task('s').suspend({ k: { type: 'authorize', grant: 'refund', reason: 'It was charged twice.' } });
    expect([desk.view.state, desk.states.s, desk.reviews[0]?.reason]).toEqual(Array(3).fill('auth-required'));
    desk.actor = 'officer';
    expect(desk.review('approve', { grants: ['pay'] }).refusal?.code).toBe('forbidden');
    desk.review('approve', { grants: ['refund'] });
    expect(desk.task('s').authority).toMatchObject({
      grants: ['read', 'pay', 'refund'],
      approvals: [{ grant: 'refund', by: 'officer' }],
    });
    desk.task('s').suspend({ x: BRIEF });
    expect([desk.view.state, desk.task('s/@x').authority.grants]).toEqual(['working', ['read']]);
    expect(denials(desk)).toEqual(['a authorize close', 'officer review refund']);
  });
});

describe('policy', () => {
  it.each([
    ['[teller]', undefined],
    ['["role:submitter"]', undefined],
    ['[officer, "role:admin"]', 'forbidden'],
  ])('with the submitters %s, answers a start with %s', (submitters, code) => {
    expect(started(`submitters: ${submitters}\nsteps: { s: { agent: c } }`).refusal?.code).toBe(code);
  });

  it('is not got round by a workflow that calls a restricted one', () => {
    const inner = 'kind: Workflow\nname: inner\nsubmitters: [officer]\nsteps: { s: { agent: c } }';
    const { desk } = started('steps: { s: { workflow: inner } }', TELLER, inner);
    expect([desk.view.error?.code, denials(desk)]).toEqual(['forbidden', ['teller start inner']]);
  });

  it('says who may hand off, delegate and write to whom, and records each denial', () => {
    const { desk } = started('steps: { t: { crew: { members: [a, b, c] } } }');
    const task = desk.task('t/hop-0');
    task.handOff('c');
    task.suspend({ x: { ...BRIEF, agent: 'c' } });
    task.reply({ type: 'call', key: 'k', op: 'mail.send', args: { to: 'b' } });
    expect([denials(desk), desk.openTasks]).toEqual([
      ['a hand-off c', 'a delegate c', 'a write b'],
      ['t/hop-0'],
    ]);
  });
});
