import { formatTime, Payload } from '#contracts';
import { Desk } from '../engine.fixture.js';
import { POLICY_LOG, TOPICS_LOG } from '../logs.js';
import { planRewind } from '../rewind/index.js';

const HOUR = 3_600_000;
const contract = (version: string, more = '') => `
kind: Contract
name: rate.quote
version: ${version}
input: { type: object, required: [pair] }
output: { type: object, required: [rate], properties: { rate: { type: number } } }
declaration: { required: true, minConfidence: 0.8 }
${more}`;
const SERVED = `${contract('1.0.0')}\n---\nkind: Agent\nname: a\nserves: [rate.quote@1]`;

function running(body: string, input: unknown = { pair: 'EUR' }, more = '') {
  const desk = new Desk(`${SERVED}\n---\n${more}`, { backoffMs: 0, attempts: 5 });
  desk.apply(`kind: Workflow\nname: w\n${body}`);
  desk.start(input);
  return desk;
}

function quote(desk: Desk, path: string, rate: unknown = 1, fields: object = {}) {
  const declaration = {
    confidenceScore: 0.9,
    sourceVersion: 'v1',
    expirationTimestamp: formatTime(desk.now + HOUR),
    ...fields,
  };
  return desk.task(path).reply({ type: 'result', output: { rate }, declaration });
}

describe('a contract', () => {
  const ONE = 'steps: { q: { agent: a } }';

  it('keeps an input that breaks it from being sent', () => {
    const desk = running(ONE, {});
    expect(desk.view.error).toMatchObject({
      code: 'contract-breach',
      message: expect.stringMatching(/rate.quote@1.0.0: input.*pair/),
    });
    expect(desk.events('task-scheduled')).toEqual([]);
  });

  it.each([
    ['1', {}, 'output.rate'],
    [1, { sourceVersion: undefined }, 'lacks sourceVersion'],
    [1, { confidenceScore: 0.79 }, 'below 0.8'],
    [1, { confidenceScore: 0 }, 'below 0.8'],
    [1, { expirationTimestamp: '2030-01-01T00:00:00Z' }, 'has passed'],
  ])(
    'refuses %j with %j, tells the next attempt, and stops at the same breach twice',
    (rate, fields, message) => {
      const desk = running(ONE);
      expect(quote(desk, 'q', rate, fields).refusal?.code).toBe('contract-breach');
      expect(desk.task('q')).toMatchObject({
        attempt: 2,
        feedback: { message: expect.stringContaining(message), output: { rate } },
      });
      quote(desk, 'q', rate, fields);
      expect(desk.view).toMatchObject({ error: { code: 'contract-breach' }, steps: { q: { attempts: 2 } } });
    },
  );

  it('goes on through different breaches, under the version that the task began with', () => {
    const desk = running(ONE);
    quote(desk, 'q', '1');
    desk.apply(contract('1.1.0'));
    quote(desk, 'q', 1, { confidenceScore: 0.1 });
    expect(desk.task('q').contract).toBe('rate.quote@1.0.0');
    expect(desk.render(String(desk.task('q').seq)).contract).toBe('rate.quote');
    quote(desk, 'q');
    expect(desk.view.state).toBe('completed');
  });

  it('finds an agent for a step that names only the contract', () => {
    const desk = running('steps: { q: { contract: rate.quote@1, timeout: 5s } }');
    expect(desk.task('q/via')).toMatchObject({ step: 'q', timeoutMs: 5000, input: { pair: 'EUR' } });
    quote(desk, 'q/via');
    expect(desk.view.output).toEqual({ q: { rate: 1 } });
  });

  it("refuses a handoff whose input the receiver's contract won't take", () => {
    const desk = running('steps: { c: { crew: { members: [b, a] } } }');
    expect(desk.task('c/hop-0').handOff('a', {}).refusal?.code).toBe('contract-breach');
    expect(desk.openTasks).toEqual(['c/hop-0']);
  });
});

describe('a result that expires before it is used', () => {
  const flow = (quoteOptions = '', useOptions = '') => `
ttl: 30d
steps:
  q: { agent: a, ${quoteOptions} }
  other: { agent: c, input: "\${{ steps.q.output }}" }
  pick: { script: "\${{ steps.q.output.rate }}" }
  look: { review: { actual: "\${{ steps.pick.output }}" } }
  use: { agent: b, input: "\${{ steps.look.output }}", ${useOptions} }`;

  function approvedLate(body = flow()) {
    const desk = running(body);
    const { idempotencyKey } = desk.task('q');
    quote(desk, 'q');
    desk.task('other').complete('done');
    desk.now += 24 * HOUR;
    desk.review('approve');
    return { desk, idempotencyKey };
  }

  it('is redone as new work, with what it came through, and a person sees the new value', () => {
    const { desk, idempotencyKey } = approvedLate();
    expect(desk.openTasks).toEqual(['q']);
    expect(desk.task('q').idempotencyKey).not.toBe(idempotencyKey);
    quote(desk, 'q', 2);
    expect(desk.reviews).toMatchObject([{ actual: 2 }]);
    desk.review('approve');
    expect(desk.task('use').input).toBe(2);
    desk.task('use').complete('sent');
    expect(desk.view).toMatchObject({
      state: 'completed',
      steps: { q: { attempts: 2 }, other: { attempts: 1 }, use: { attempts: 1 } },
    });
  });

  it('is not put to the person again if it comes out the same', () => {
    const { desk } = approvedLate();
    quote(desk, 'q', 1);
    expect([desk.reviews, desk.task('use').input]).toEqual([[], 1]);
  });

  it('is caught at the ack too, and escalated once redoing it has not helped', () => {
    const desk = running(
      'ttl: 30d\nsteps:\n  q: { agent: a }\n  use: { agent: b, input: "${{ steps.q.output }}" }',
    );
    for (let round = 0; round < 3; round++) {
      quote(desk, 'q');
      desk.now += 2 * HOUR;
      expect(desk.task('use').ack().refusal?.code).toBe('stale-attempt');
    }
    expect([desk.openTasks, desk.reviews]).toMatchObject([[], [{ reason: 'result-expired' }]]);
    expect(desk.review('approve').refusal?.code).toBe('reason-required');
    desk.review('approve', { reason: 'Rates are flat.' });
    expect(desk.task('use').ack().refusal).toBeUndefined();
  });

  it.each(['onExpiry: escalate', 'compensate: { agent: d }'])(
    'is escalated, and not redone, with %s',
    (option) => {
      const { desk } = approvedLate(flow(option));
      expect([desk.openTasks, desk.reviews]).toMatchObject([[], [{ reason: 'result-expired', step: 'use' }]]);
      desk.review('reject', { reason: 'Too old.' });
      expect(desk.states.use).toBe('failed');
    },
  );

  it('keeps its question through an interrupt, since the task that it holds is not running', () => {
    const { desk } = approvedLate(flow('onExpiry: escalate'));
    expect(desk.send({ type: 'interrupt', reason: 'Wait.' }).refusal?.code).toBe('not-running');
    expect(desk.reviews).toMatchObject([{ reason: 'result-expired' }]);
  });

  it("follows a loop's previous pass", () => {
    const steps = '{ use: { agent: b, input: "${{ previous }}" }, q: { agent: a, needs: [use] } }';
    const desk = running(`steps: { l: { loop: { max: 2, until: false, steps: ${steps} } } }`);
    desk.task('l/1/use').complete();
    quote(desk, 'l/1/q');
    desk.now += 2 * HOUR;
    desk.task('l/2/use').ack();
    expect(desk.reviews).toMatchObject([{ reason: 'result-expired' }]);
  });

  it('comes out of a child run with the output that was made from it', () => {
    const inner =
      'kind: Workflow\nname: inner\nsteps: { q: { agent: a } }\noutput: { is: "${{ steps.q.output }}" }';
    const desk = running(
      'steps: { c: { workflow: inner }, use: { agent: b, input: "${{ steps.c.output }}" } }',
      undefined,
      inner,
    );
    const [{ log, command }] = desk.sent();
    const { seq } = desk.send(command, log).events.at(-1)!;
    const { id, token } = JSON.parse(desk.render(String(seq), log).body);
    const declaration = {
      confidenceScore: 1,
      sourceVersion: '1',
      expirationTimestamp: formatTime(desk.now + HOUR),
    };
    desk.send(
      { type: 'reply', attempt: seq, reply: { type: 'result', id, token, output: { rate: 1 }, declaration } },
      log,
    );
    desk.send(desk.sent(log)[0].command);
    desk.now += 2 * HOUR;
    desk.task('use').ack();
    expect(new Set(desk.events('child-started').map(({ data }) => data.run)).size).toBe(2);
  });

  it('never repeats items that have begun', () => {
    const desk = running(
      'steps:\n  q: { agent: a }\n  use: { agent: b, forEach: [1, 2], concurrency: 1, input: "${{ steps.q.output }}" }',
    );
    quote(desk, 'q');
    desk.now += 2 * HOUR;
    desk.task('use/0').complete('sent');
    expect([desk.openTasks, desk.reviews]).toMatchObject([[], [{ node: 'use/1/result-expired' }]]);
  });

  it('is redone once for several users, through wrappers and from within a loop', () => {
    const desk = running(`
steps:
  q: { agent: a, fallback: { value: 0 } }
  nap: { wait: { for: 2h }, needs: [q] }
  one: { agent: b, needs: [nap], forEach: [1, 2], input: "\${{ steps.q.output.rate }}" }
  two: { needs: [nap], loop: { max: 1, until: true, steps: { inner: { agent: c, input: "\${{ steps.q.output.rate }}" } } } }`);
    quote(desk, 'q/try-1');
    desk.skip();
    expect(desk.openTasks).toEqual(['q/try-1']);
    quote(desk, 'q/try-1', 2);
    expect(desk.openTasks.map((path) => desk.task(path).input)).toEqual([2, 2, 2]);
    for (const path of desk.openTasks) desk.task(path).complete();
    expect(desk.view.state).toBe('completed');
  });

  it('is redone behind a critical step, whose approval holds if the input is the same', () => {
    const desk = running(
      'steps:\n  q: { agent: a }\n  use: { agent: b, critical: true, input: "${{ steps.q.output }}" }',
    );
    quote(desk, 'q');
    desk.now += 24 * HOUR;
    desk.review('approve');
    quote(desk, 'q');
    expect([desk.reviews, desk.openTasks]).toEqual([[], ['use/action']]);
  });
});

describe('a critical step', () => {
  const critical = () =>
    Desk.running('steps: { pay: { agent: b, critical: true, input: 5, fallback: { value: 0 } } }');

  it.each([
    ['agent: b, fallback: { agent: c, input: 9 }', 'none of its own'],
    ['loop: { max: 1, until: true, steps: { s: { agent: b } } }', 'no input to approve'],
  ])('is refused with %s, which would work on another input', (step, message) => {
    expect(() => Desk.running(`steps: { pay: { critical: true, ${step} } }`)).toThrow(message);
  });

  it('starts only once a person has approved or corrected its input', () => {
    const desk = critical();
    expect([desk.openTasks, desk.reviews]).toMatchObject([[], [{ reason: 'critical', actual: 5 }]]);
    desk.review('correct', { output: 4, reason: 'Too much.' });
    expect(desk.task('pay/action/try-1').input).toBe(4);
  });

  it.each([
    [(desk: Desk) => desk.review('reject', { reason: 'No.' }), 'review-rejected'],
    [(desk: Desk) => desk.skip(), 'ttl-expired'],
  ])('fails without one, whatever its fallback', (end, code) => {
    const desk = critical();
    end(desk);
    expect([desk.view.error?.code, desk.events('task-scheduled')]).toEqual([code, []]);
  });
});

describe('the medium tier', () => {
  it('takes no sensitive run on a coordinator that has no key', () => {
    const desk = new Desk(
      `${SERVED}\n---\nkind: Workflow\nname: w\ntier: medium\nsensitive: [input.pair]\nsteps: { q: { agent: a } }`,
    );
    desk.hasEncryptionKey = false;
    expect(desk.start({ pair: 'EUR' }).refusal?.code).toBe('no-encryption-key');
  });
});

describe('the high tier', () => {
  function high() {
    const desk = new Desk(`${SERVED}\nidentity: true`, { backoffMs: 0 });
    desk.apply('kind: Workflow\nname: w\ntier: high\nsteps: { q: { agent: a, critical: true } }');
    desk.actor = 'teller';
    desk.start({ pair: 'EUR' });
    return desk;
  }
  const from = (desk: Desk, user: string | undefined, fields: object) => {
    const { seq, id, token } = desk.task('q/action');
    return desk.send({ type: 'reply', attempt: seq, user, reply: { id, token, ...fields } as any });
  };

  it('has a critical step approved by another than its submitter, and records the denial', () => {
    const desk = high();
    expect(desk.review('approve').refusal?.code).toBe('forbidden');
    const context = { policy: desk.log(POLICY_LOG).state, actor: 'teller' };
    expect(planRewind(desk.run, ['q'], Payload.of({ rate: 1 }), context)).toMatchObject({
      code: 'forbidden',
    });
    expect(desk.events('access-denied')).toMatchObject([{ data: { action: 'review', by: 'teller' } }]);
    desk.actor = 'officer';
    desk.review('approve');
    expect(desk.openTasks).toEqual(['q/action']);
  });

  it('keeps the submitter from changing approved work, by instructions or in a child run', () => {
    const desk = high();
    desk.actor = 'officer';
    desk.review('approve');
    from(desk, 'muster.default.agent.a', { type: 'ack', nonce: 'n', hash: desk.task('q/action').hash });
    desk.actor = 'teller';
    expect(
      desk.send({ type: 'interrupt', reason: 'More.', instructions: Payload.of(9000) }).refusal?.code,
    ).toBe('forbidden');

    const parent = new Desk(
      `${SERVED}\nidentity: true\n---\nkind: Workflow\nname: inner\nsteps: { q: { agent: a } }`,
    );
    parent.apply('kind: Workflow\nname: w\ntier: high\nsteps: { c: { workflow: inner, critical: true } }');
    parent.start({ pair: 'EUR' }, { principal: { name: 'teller', roles: [] } });
    parent.review('approve');
    const child = new Desk(SERVED);
    child.send(parent.sent()[0].command);
    child.send({ type: 'freeze', scope: 'namespace', target: '', reason: 'Look.' }, POLICY_LOG);
    child.actor = 'teller';
    const input = Payload.of({ pair: 'USD' });
    expect(child.send({ type: 'take-over', step: 'q', action: 'edit', input }).refusal?.code).toBe(
      'forbidden',
    );
  });

  it('takes the publisher of a topic for the submitter of the run that it starts', () => {
    const desk = new Desk(`${SERVED}\nidentity: true`);
    desk.apply(
      'kind: Workflow\nname: w\ntier: high\nsteps: { q: { agent: a, critical: true } }\n---\n{ kind: Subscription, name: s, topic: pay, workflow: w }',
    );
    const message = {
      id: 'm',
      from: '@client',
      topic: 'pay',
      body: Payload.of({ pair: 'EUR' }),
      hopsSeen: 0,
    };
    desk.send({ type: 'publish', ...message, authority: { chain: ['teller'] } }, TOPICS_LOG);
    desk.send(desk.sent(TOPICS_LOG)[0].command);
    desk.actor = 'teller';
    expect(desk.review('approve').refusal?.code).toBe('forbidden');
  });

  it("hears only the agent's own broker user, and counts no result without a receipt", () => {
    const desk = high();
    desk.actor = 'officer';
    desk.review('approve');
    const result = { type: 'result', output: { rate: 1 } };
    for (const user of [undefined, 'muster.default.agent.b'])
      expect(from(desk, user, result).refusal?.code).toBe('forbidden');
    expect(desk.events('access-denied')).toHaveLength(1);
    expect(from(desk, 'muster.default.agent.a', result).refusal?.message).toContain('only after an ack');
  });
});
