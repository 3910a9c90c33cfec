import { MASK, Payload } from '#contracts';
import { Desk, RUN } from '../engine.fixture.js';
import { nextDeadline } from '../kernel/deadlines.js';
import { parseReviewId, POLICY_LOG } from '../logs.js';
import { planRewind } from '../rewind/plan-rewind.js';

const MINUTE = 60_000;
const reason = 'I looked.';

const reviewing = (terms: string, input: any = { fee: 1 }) =>
  Desk.running(`steps: { check: { review: { actual: "\${{ input }}", ${terms} } } }`, input);

function decide(desk: Desk, actor: string, verdict: 'approve' | 'reject' | 'correct', fields: object = {}) {
  desk.actor = actor;
  return desk.review(verdict, fields).refusal?.code;
}

function freeze(desk: Desk, type: 'freeze' | 'resume' = 'freeze') {
  desk.send({ type, scope: 'run', target: RUN, reason } as any, POLICY_LOG);
  desk.send({ type: 'tick' });
}

const rewound = (desk: Desk, step: string, output?: Payload): any =>
  planRewind(desk.run, [step], output, { policy: desk.log(POLICY_LOG).state });

describe('assignees', () => {
  it.each([
    ['token:one', [], 'approve', undefined],
    ['token:two', ['operator'], 'approve', undefined],
    ['token:two', ['reviewer'], 'approve', 'forbidden'],
    ['token:two', ['reviewer'], 'reject', 'forbidden'],
    ['role:operator', [], 'approve', 'forbidden'],
  ] as const)('%s with the roles %j, to %s: %s', (actor, roles, verdict, code) => {
    const desk = reviewing('assignees: [token:one, role:operator]');
    expect(decide(desk, actor, verdict, { roles, reason })).toBe(code);
    expect([desk.events('access-denied').length, desk.reviews.length]).toEqual(code ? [1, 1] : [0, 0]);
  });

  it('lets an admin who is none reject, and not approve', () => {
    const desk = reviewing('assignees: token:one');
    expect(decide(desk, 'admin', 'approve', { roles: ['admin'] })).toBe('forbidden');
    decide(desk, 'admin', 'reject', { roles: ['admin'], reason });
    expect(desk.view.error?.code).toBe('review-rejected');
  });

  it.each([
    ['{ assignees: [token:one], quorum: 2 }', 'It needs 2 different people, and assignees names 1.'],
    ['{ assignees: [role:boss] }', 'role: and one of'],
    ['{ quorom: 2 }', 'Did you mean "quorum"?'],
    ['always', 'Expected true or false, or a map'],
  ])('refuses critical: %s', (terms, message) => {
    expect(() => Desk.running(`steps: { pay: { agent: a, critical: ${terms} } }`)).toThrow(message);
  });
});

describe('a quorum', () => {
  it('takes different people', () => {
    const desk = reviewing('quorum: 2');
    expect([decide(desk, 'one', 'approve'), decide(desk, 'one', 'approve')]).toEqual([
      undefined,
      'forbidden',
    ]);
    expect(desk.reviews).toMatchObject([{ quorum: 2, approvals: [{ by: 'one', verdict: 'approve' }] }]);
    decide(desk, 'two', 'approve');
    expect(desk.view.output).toEqual({ check: { fee: 1 } });
    expect(desk.events('review-decided')).toMatchObject([
      { data: { verdict: 'approve', approvers: ['one', 'two'] } },
    ]);
  });

  it('ends at one rejection, even by someone who has approved', () => {
    const desk = reviewing('quorum: 3');
    decide(desk, 'one', 'approve');
    decide(desk, 'one', 'reject', { reason });
    expect(desk.view.error?.code).toBe('review-rejected');
  });

  it('counts anew after a correction, and only those who have seen it', () => {
    const desk = reviewing('quorum: 2');
    const { seq } = parseReviewId(desk.reviews[0]!.id)!;
    decide(desk, 'one', 'approve');
    decide(desk, 'two', 'correct', { output: { fee: 2 }, reason: 'The fee was short.' });
    expect(desk.reviews).toMatchObject([
      { actual: { fee: 2 }, original: { fee: 1 }, approvals: [{ by: 'two', verdict: 'correct' }] },
    ]);
    desk.actor = 'three';
    expect(desk.send({ type: 'decide-review', review: seq, verdict: 'approve' }).refusal).toMatchObject({
      code: 'review-closed',
      message: `two has corrected the value meanwhile. See the review ${desk.reviews[0]!.id}.`,
    });
    decide(desk, 'one', 'approve');
    expect(desk.view.output).toEqual({ check: { fee: 2 } });
    expect(desk.events('review-decided')).toMatchObject([
      { data: { verdict: 'correct', reason: 'The fee was short.', approvers: ['two', 'one'] } },
    ]);
  });

  it('holds a critical step, and no takeover edits what was approved', () => {
    const desk = Desk.running('steps: { pay: { agent: a, critical: { quorum: 2, expected: 5 } } }', 6);
    expect(decide(desk, 'one', 'approve')).toBe('reason-required');
    decide(desk, 'one', 'correct', { output: 5, reason });
    expect(desk.openTasks).toEqual([]);
    decide(desk, 'two', 'approve');
    expect(desk.task('pay/action').input).toBe(5);
    freeze(desk);
    const edit = desk.send({ type: 'take-over', step: 'pay', action: 'edit', input: Payload.of(9) });
    expect(edit.refusal?.code).toBe('forbidden');
  });

  it("can't be replaced by an output that a rewind supplies", () => {
    const desk = reviewing('quorum: 2');
    expect(rewound(desk, 'check', Payload.of(9))).toMatchObject({ code: 'forbidden' });
  });
});

describe('reminders', () => {
  function wait(desk: Desk, ms: number): number {
    desk.now += ms;
    desk.send({ type: 'tick' });
    return desk.events('review-reminder').length;
  }

  it('come at the interval, stand still under a freeze, and reach webhooks without values', () => {
    const desk = new Desk('kind: Webhook\nname: hook\nurl: https://hooks.example\nevents: [review-reminder]');
    desk.apply(
      'kind: Workflow\nname: w\nsteps: { check: { review: { actual: SECRET, expected: 1, remind: 10m } } }',
    );
    desk.start();
    expect(desk.effects).toContainEqual({ type: 'wake', atMs: desk.now + 10 * MINUTE });
    expect(wait(desk, 6 * MINUTE)).toBe(0);
    freeze(desk);
    expect(wait(desk, 60 * MINUTE)).toBe(0);
    freeze(desk, 'resume');
    expect([wait(desk, 3 * MINUTE), wait(desk, MINUTE)]).toEqual([0, 1]);
    expect(desk.sent()).toMatchObject([
      { event: 'review-reminder', atMs: desk.now, data: { step: 'check' } },
    ]);
    expect(JSON.stringify(desk.sent())).not.toContain('SECRET');
    expect([nextDeadline(desk.run)! - desk.now, wait(desk, 100 * MINUTE)]).toEqual([10 * MINUTE, 2]);
  });

  it.each([
    ['remind: 1s', 20],
    ['ttl: 72h', 2],
    ['ttl: 1h', 0],
  ])('with %s there are %d before the review expires', (terms, count) => {
    const desk = reviewing(terms);
    desk.skip();
    expect([desk.events('review-reminder').length, desk.view.error?.code]).toEqual([count, 'ttl-expired']);
  });
});

describe('what the person sees', () => {
  it('has the differences, except between masked fields', () => {
    const desk = Desk.running(
      'sensitive: [input.iban]\nsteps: { check: { review: { actual: "${{ input }}", expected: { iban: other, fee: 2 }, quorum: 2 } } }',
      { iban: 'DE02 1203', fee: 1 },
    );
    expect(desk.reviews[0]!.differences).toEqual([{ path: '/fee', expected: 2, actual: 1 }]);
    decide(desk, 'one', 'correct', { output: { iban: 'FR76 3000', fee: 2 }, reason });
    expect(desk.reviews).toMatchObject([
      { actual: { iban: MASK }, original: { iban: MASK }, differences: [] },
    ]);
  });

  it('has the results that the value was made from, and no others', () => {
    const desk = Desk.running(`steps:
      first: { agent: a }
      aside: { agent: d }
      each: { agent: b, forEach: "\${{ steps.first.output }}", input: "\${{ item }}" }
      sum: { script: "\${{ steps.each.output }}" }
      check: { needs: [aside], review: { actual: "\${{ steps.sum.output }}" } }`);
    desk.send({ type: 'publish-source', source: 'tax', version: '2' }, POLICY_LOG);
    const first = desk.task('first');
    const [worldModel, declaration] = [{ sources: { tax: '1' } }, { confidenceScore: 0.9 }];
    first.ack();
    first.reply({ type: 'result', output: [1, 2], worldModel, declaration }, 9000);
    for (const path of desk.openTasks) desk.task(path).complete();
    const { evidence } = desk.reviews[0]!;
    expect(evidence.map(({ path }) => path)).toEqual(['each/0', 'each/1', 'first']);
    expect(evidence[2]).toEqual({
      path: 'first',
      agent: 'a',
      worldModel,
      declaration,
      receipt: { sent: first.hash, received: first.hash },
      drifts: [{ name: 'tax', believed: '1', current: '2' }],
      skewMs: 9000,
    });
  });

  it('says when there is more evidence', () => {
    const desk = Desk.running(
      'steps: { each: { agent: a, forEach: "${{ input }}" }, check: { review: { actual: "${{ steps.each.output }}" } } }',
      Array(21).fill(0),
    );
    for (const path of desk.openTasks) desk.task(path).complete();
    expect([desk.reviews[0]!.evidence.length, desk.reviews[0]!.evidenceCut]).toEqual([20, true]);
  });
});

describe('a critical step after a skewed clock', () => {
  function afterSkewIn(skewed: string) {
    const desk = Desk.running(
      'steps: { first: { agent: a }, aside: { agent: d }, then: { agent: b, needs: [first] }, pay: { agent: c, critical: true, input: "${{ steps.then.output }}" } }',
    );
    for (const path of ['aside', 'first', 'then'])
      desk.task(path).reply({ type: 'result', output: 1 }, path === skewed ? 9000 : undefined);
    return desk;
  }
  const keepsApproval = (desk: Desk): boolean =>
    rewound(desk, 'aside').seeds.some(({ path }: any) => path === 'pay/approval');

  it('says so, demands a reason, and is asked again after a rewind', () => {
    const desk = afterSkewIn('first');
    expect(desk.reviews[0]!.message).toContain(
      "It follows from first, whose agent's clock was 9000 ms ahead",
    );
    expect([decide(desk, 'one', 'approve'), decide(desk, 'one', 'approve', { reason })]).toEqual([
      'reason-required',
      undefined,
    ]);
    desk.task('pay/action').failForGood();
    expect(keepsApproval(desk)).toBe(false);
  });

  it('is like any other if the skew is none of its causes', () => {
    const desk = afterSkewIn('aside');
    expect(decide(desk, 'one', 'approve')).toBeUndefined();
    desk.task('pay/action').failForGood();
    expect(keepsApproval(desk)).toBe(true);
  });
});
