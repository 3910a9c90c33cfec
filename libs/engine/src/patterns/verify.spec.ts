import { Payload } from '#contracts';
import { Desk } from '../engine.fixture.js';
import { eventView, eventViewWithHeldOut } from '../views/event-view.js';
import { taskViews } from '../views/run-view.js';

const CHECKS = 'checks: [SECRET one, { check: SECRET two, hint: Mind the total. }]';
const verifying = (options = '', step = 'agent: a') =>
  Desk.running(
    `steps:\n  s:\n    ${step}\n    verify: { objective: "Do \${{ input }}", artefact: "\${{ output.work }}", verifiers: [b, c], ${options} }`,
    'it',
  );
const work = (desk: Desk, round: number) =>
  desk.task(`s/work-${round}`).complete({ work: round, claim: 'All tests PASS' });
const verdict = (desk: Desk, round: number, agent: string, fields: object = {}) =>
  desk.task(`s/check-${round}-${agent}`).complete({ score: 1, pass: true, ...fields });

describe('a verification', () => {
  it("gives each verifier the objective, the artefact and the checks, and none of the author's claims", () => {
    const desk = verifying(CHECKS);
    work(desk, 1);
    const { input, body } = desk.task('s/check-1-c');
    expect(input).toEqual({ objective: 'Do it', artefact: 1, checks: ['SECRET one', 'SECRET two'] });
    expect(body).not.toContain('PASS');
    verdict(desk, 1, 'b');
    expect(desk.view.state).toBe('working');
    verdict(desk, 1, 'c');
    expect(desk.view.output).toEqual({ s: { work: 1, claim: 'All tests PASS' } });
  });

  it('sends failed work back with hints, and shows the checks nowhere unless asked', () => {
    const desk = verifying(CHECKS);
    work(desk, 1);
    desk.task('s/check-1-b').reply({ type: 'checkpoint', key: 'SECRET one', value: 'SECRET' });
    desk
      .task('s/check-1-b')
      .reply({ type: 'failure', error: { code: 'odd', message: 'SECRET one' }, retryable: false });
    verdict(desk, 1, 'c', { score: 0.2, pass: false, failed: [0, 1], feedback: 'It misses SECRET two.' });
    const rework = desk.task('s/work-2');
    expect(rework.feedback).toMatchObject({ score: 0.2, hints: ['Mind the total.'], output: { work: 1 } });
    const { events } = desk.log();
    const shown = [
      rework.body,
      desk.view,
      taskViews(desk.run, 'default'),
      events.map((event) => eventView(event, undefined)),
    ];
    expect(JSON.stringify(shown)).not.toContain('SECRET');
    expect(JSON.stringify(events.map((event) => eventViewWithHeldOut(event, undefined)))).toContain(
      'It misses SECRET two.',
    );
    work(desk, 2);
    expect(desk.task('s/check-2-b').feedback).toBeUndefined();
  });

  it("passes on the verifiers' words where nothing is held out, and stops at the last round", () => {
    const desk = verifying('maxRounds: 2, minScore: 0.8');
    for (const round of [1, 2]) {
      expect(desk.task(`s/work-${round}`).feedback?.hints).toEqual(round === 1 ? undefined : ['Too thin.']);
      work(desk, round);
      verdict(desk, round, 'b');
      verdict(desk, round, 'c', { score: 0.7, feedback: 'Too thin.' });
    }
    expect(desk.view.error).toMatchObject({
      code: 'verification-failed',
      message: expect.stringContaining('c scored it 0.7'),
    });
  });

  it.each([['PASS'], [{ pass: true }], [{ score: 7, pass: true }], [{ score: 1, pass: 'true' }]])(
    'does not take %j for a pass',
    (output) => {
      const desk = verifying();
      work(desk, 1);
      verdict(desk, 1, 'b');
      desk.task('s/check-1-c').complete(output);
      expect(desk.view.error?.message).toContain('c gave no verdict');
    },
  );

  it('keeps a verifier from passing anything on', () => {
    const desk = verifying(CHECKS);
    work(desk, 1);
    const verifier = desk.task('s/check-1-b');
    expect(verifier.reply({ type: 'call', key: 'k', op: 'mail.send', args: {} }).refusal?.code).toBe(
      'not-allowed',
    );
    expect(verifier.suspend({ k: { type: 'ask', question: 'SECRET' } }).refusal?.code).toBe('not-allowed');
  });

  it('sends back an answer that a check cannot be applied to, and never quotes the check', () => {
    const desk = verifying(`maxRounds: 2, checks: ["\${{ output.total == 'SECRET' }}"]`);
    desk.task('s/work-1').complete({});
    expect(desk.task('s/work-2').feedback.message).toContain('no key "work"');
    work(desk, 2);
    expect(desk.view.error?.code).toBe('verification-failed');
    expect(JSON.stringify(desk.log().events.map((event) => eventView(event)))).not.toContain('SECRET');
  });

  it('is out of reach of an interrupt while it checks', () => {
    const desk = verifying(CHECKS);
    work(desk, 1);
    desk.task('s/check-1-b').ack();
    expect(desk.send({ type: 'interrupt', reason: 'Wait.' }).refusal?.code).toBe('not-running');
  });

  it('checks an agent that stands in too, and shows a person the work that did not pass', () => {
    const desk = verifying('maxRounds: 1', 'agent: a\n    fallback: { agent: d }\n    onFailure: escalate');
    for (const stage of ['try', 'fallback']) {
      desk.task(`s/${stage}-1/work-1`).complete({ work: stage });
      for (const agent of 'bc')
        desk.task(`s/${stage}-1/check-1-${agent}`).complete({ score: 0, pass: false });
    }
    expect(desk.reviews).toMatchObject([{ reason: 'verification-failed', actual: { work: 'fallback' } }]);
    expect(() => verifying('', 'agent: a\n    fallback: { agent: b }')).toThrow("can't stand in");
  });

  it("gives a child run's tasks the feedback", () => {
    const flows = 'kind: Workflow\nname: inner\nsteps: { s: { agent: a } }\n---\nkind: Workflow\nname: w\n';
    const desk = new Desk(
      `${flows}steps: { s: { workflow: inner, verify: { objective: x, artefact: y, verifiers: [b] } } }`,
    );
    desk.start();
    const outcome = { state: 'completed', output: Payload.of(1) } as const;
    desk.send({
      type: 'run-report',
      run: desk.sent()[0].log,
      node: 's/work-1',
      seq: 9,
      usage: {},
      needsPerson: false,
      outcome,
    });
    verdict(desk, 1, 'b', { pass: false, feedback: 'Again.' });
    const child = new Desk();
    child.send(desk.sent()[0].command);
    expect(child.task('s').feedback.hints).toEqual(['Again.']);
  });

  it("leaves the author's mail unread until its work has passed", () => {
    const desk = new Desk('kind: Agent\nname: a\nmailbox: true');
    desk.apply(
      'kind: Workflow\nname: w\nsteps: { s: { agent: a, verify: { objective: x, artefact: y, verifiers: [b] } } }',
    );
    desk.start();
    const [{ reader, request }] = desk.sent();
    desk.send({
      type: 'gathered',
      node: reader.node,
      request,
      result: { briefing: Payload.of({}), cursors: { mail: 1 } },
    });
    work(desk, 1);
    expect(desk.sent()).toMatchObject([{ type: 'hand-in', cursors: undefined }]);
    verdict(desk, 1, 'b');
    expect(desk.sent()).toMatchObject([{ type: 'hand-in', cursors: { mail: 1 } }]);
  });

  it('never lets an agent verify its own work through a script', () => {
    const verify = 'verify: { objective: x, artefact: y, verifiers: [a] }';
    const desk = Desk.running(
      `steps: { y: { agent: a }, x: { script: "\${{ steps.y.output }}", ${verify} } }`,
    );
    desk.task('y').complete();
    expect(desk.view.error?.code).toBe('not-allowed');
  });

  it('never lets an author verify', () => {
    expect(() => verifying('', 'agent: b')).toThrow(`"b" does this step's work`);
    expect(() => verifying('', 'crew: { members: [a, c] }')).toThrow(`"c" does this step's work`);
    const desk = new Desk(
      'kind: Workflow\nname: inner\nsteps: { s: { agent: b } }\n---\nkind: Workflow\nname: w\nsteps:\n  s: { workflow: inner, verify: { objective: x, artefact: y, verifiers: [b] } }',
    );
    desk.start();
    expect(desk.view.error?.code).toBe('not-allowed');
  });

  it('takes three verifiers at most', () => {
    const body = 'steps:\n  s: { script: 1, verify: { objective: x, artefact: y, verifiers: [a, b, c, d] } }';
    expect(() => Desk.running(body)).toThrow('over the limit of 3');
  });
});

describe('the seam', () => {
  it("keeps a snapshot of an agent's work as a script read it, even if the script fails", () => {
    const desk = Desk.running(
      `steps:\n  think: { agent: a }\n  pick: { script: { total: "\${{ steps.think.output.total }}" } }\n  more: { script: "\${{ steps.pick.output }}" }\n  act: { agent: b, input: "\${{ steps.more.output }}" }`,
    );
    const { events } = desk.task('think').complete({ total: 3, musings: 'private' });
    const seams = events
      .filter(({ type }) => type === 'seam-crossed')
      .map((event) => eventView(event, undefined));
    expect(seams).toMatchObject([
      { node: 'pick', data: { from: 'think', snapshot: { total: 3, musings: 'private' } } },
    ]);
    expect(desk.task('act').body).not.toContain('private');

    const broken = Desk.running(
      `steps:\n  think: { agent: a }\n  pick: { script: "\${{ steps.think.output.total }}" }`,
    );
    broken.task('think').complete({});
    expect(broken.view.error?.code).toBe('expression-error');
    expect(broken.events('seam-crossed')).toHaveLength(1);
  });
});
