import { readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { connect } from 'amqplib';
import { type MusterClient, type RunView, verifyEvidence } from 'muster-bus';
import { demo } from '../../examples/kyc/demo.js';
import { TELLER } from '../../examples/kyc/staff.js';
import { SLOW_MS } from '../cli/cli.fixture.js';
import { eventually } from '../support/eventually.js';
import { never } from '../support/real-fleet.js';
import { type Kyc, requestOf, type Spoil, startKyc } from './kyc.fixture.js';

let kyc: Kyc;
let teller: MusterClient;
let officer: MusterClient;
let tuition: any;
let personal: string[];

beforeAll(async () => {
  [kyc, tuition] = await Promise.all([startKyc(), requestOf('tuition')]);
  personal = [tuition.customer.name, tuition.customer.passport, tuition.payee.iban];
  await demo(kyc.shell, kyc.agents);
  [teller, officer] = await kyc.staff();
}, SLOW_MS);
beforeEach(() => {
  Object.assign(kyc.relay, { spoil: undefined, briefings: [] });
});
afterAll(() => kyc.stop(), SLOW_MS);

const WAIT = { wait: '45s' };
const submit = (input = tuition, client = teller) => client.start({ workflow: 'transfer', input }, WAIT);
const reviewOf = async ({ id }: RunView) => (await kyc.admin.reviews({ run: id })).items[0]!;
const breach = (text: RegExp) => ({ code: 'contract-breach', message: expect.stringMatching(text) });
const refusal = (status: number, text: RegExp) => ({ status, message: expect.stringMatching(text) });
const denialsIn = (events: any[]) =>
  events.filter(({ type }) => type === 'access-denied').map(({ data }) => data);

/** Gives the run once it is closed, or needs a person again. */
async function decide(run: RunView, verdict: 'approve' | 'reject' = 'approve', client = officer) {
  await client.decide((await reviewOf(run)).id, { verdict, reason: 'I have looked at it.' });
  return kyc.admin.run(run.id, WAIT);
}

describe('a transfer', () => {
  test('is shown by the demo: an unsure check, an approval, a grant, a payment', () => {
    const story = ['confidenceScore', 'critical', 'payments:large', 'token:officer', '"totalCents": 2010150'];
    expect(kyc.screen.text).toMatch(new RegExp(story.join('[^]*')));
    for (const value of personal) expect(kyc.screen.text).not.toContain(value);
  });

  test('is held until the officer approves, and then paid with its tax and fees', async () => {
    const held = await submit();
    expect(await reviewOf(held)).toMatchObject({
      step: 'pay',
      reason: 'critical',
      actual: { cents: 250_000 },
    });
    expect(kyc.bank.callsIn(held.id)).toEqual({ assistant: 1, compliance: 1, statements: 1 });

    const { output } = await decide(held);
    const { receipt, ...payment } = kyc.bank.ledger().at(-1)!;
    const totalCents = 250_000 + 750 + 400 + 250;
    expect(payment).toEqual({ customer: 'C-1001', iban: tuition.payee.iban, totalCents });
    const statement = { text: 'amount 2500.00 + tax 7.50 + transfer 4.00 + exchange 2.50 = 2514.00' };
    expect(output).toEqual({ findings: [], statement, payment: { receipt, totalCents } });
    expect(kyc.relay.briefings).toEqual([
      {
        contract: 'transfer.screen@1.0.0',
        authority: { chain: ['token:teller', 'compliance'], grants: ['customers:read'] },
      },
    ]);
  });

  test('is not offered to the officer if the checker finds something', async () => {
    const { payee } = await requestOf('sanctioned');
    const run = await submit({ ...tuition, payee, customer: { ...tuition.customer, passport: 'XP0000000' } });
    expect(run.output).toEqual({
      findings: ['identity-mismatch', 'sanctioned-payee'],
      statement: null,
      payment: null,
    });
  });

  test("goes on with a reviewer's correction of its fees, and ends with a rejection", async () => {
    const invoice = await requestOf('invoice');
    const [corrected, rejected] = await Promise.all([submit(invoice), submit(invoice)]);
    const { id, expected } = await reviewOf(corrected);
    await officer.decide(id, { verdict: 'correct', output: expected, reason: 'A fee was missing.' });
    expect(await reviewOf(await officer.run(corrected.id, WAIT))).toMatchObject({
      step: 'pay',
      actual: { quote: expected },
    });
    expect(await decide(rejected, 'reject')).toMatchObject({ state: 'failed' });
    expect(kyc.bank.callsIn(rejected.id).payments).toBeUndefined();
  });

  test('is paid once for a key, and never past the balance', () => {
    const payment = { customer: 'C-1002', iban: tuition.payee.iban, totalCents: 30_000 };
    expect(kyc.bank.pay(payment, 'one')).toEqual(kyc.bank.pay(payment, 'one'));
    expect(() => kyc.bank.pay(payment, 'another')).toThrow('The balance is too low.');
  });
});

describe("the demo's transfer under new rules", () => {
  let first: RunView;
  let rewound: RunView;

  beforeAll(async () => {
    rewound = await kyc.admin.run(/Rewound as (\w+)/.exec(kyc.screen.text)![1]!);
    first = await kyc.admin.run(rewound.rewindOf!);
  });

  test('has its drift caught before anything follows, and is quoted again after a reload', async () => {
    const quotes = (await kyc.admin.rewinds.snapshots(first.id)).filter(({ agent }) => agent === 'assistant');
    expect(quotes).toMatchObject([
      { worldModel: { sources: { tariff: 'rules-1' } }, output: { taxCents: 4400 }, counts: false },
      { worldModel: { sources: { tariff: 'rules-2' } }, output: { taxCents: 14_000 }, counts: true },
    ]);
    expect(kyc.screen.text).toContain('drift: assistant has tariff at rules-1, and compliance at rules-2');
    expect(kyc.bank.callsIn(first.id)).toEqual({ assistant: 2, compliance: 1, statements: 1 });
    expect(first.steps.statement!.output).toEqual({ text: expect.stringContaining('tax 140.00') });
  });

  test('shows the reviewer which fee is missing', () => {
    expect(kyc.screen.text).toMatch(/^\/feeCents\/correspondent +1200 +\(none\)$/m);
  });

  test('has both mistakes in the register, with their corrections', async () => {
    const { items } = await kyc.admin.deviations.list({ agent: 'assistant' });
    expect(items.slice(-2)).toMatchObject([
      {
        kind: 'rewind',
        state: 'corrected',
        fields: ['/feeCents/correspondent'],
        owner: 'token:supervisor',
        correction: 'The correspondent fee was missing',
      },
      { kind: 'drift', state: 'corrected', run: first.id, worldModel: { sources: { tariff: 'rules-1' } } },
    ]);
  });

  test('is frozen, with evidence of what each agent believed', async () => {
    const text = await readFile(join(kyc.folder, 'evidence.json'), 'utf8');
    const { publicKey } = await kyc.admin.evidence.key();
    expect(verifyEvidence(text, publicKey).runs[0]!.worldModels).toEqual({
      assistant: { sources: { tariff: 'rules-2' } },
      compliance: { sources: { tariff: 'rules-2', sanctions: 'sanctions-41' } },
    });
    expect(() => verifyEvidence(text.replace('rules-1', 'rules-2'), publicKey)).toThrow(/changed/);
  });

  test('is corrected with a reason, by a rewind that calls only the affected agents', async () => {
    expect(first).toMatchObject({ state: 'canceled' });
    expect(first.steps.quote!.output).toEqual({
      taxCents: 14_000,
      feeCents: { transfer: 900, exchange: 600 },
    });
    expect(JSON.stringify(await kyc.space.events(rewound.id))).toContain('The correspondent fee was missing');
    expect(kyc.bank.callsIn(rewound.id)).toEqual({ statements: 1, payments: 1 });
    expect(rewound.output).toMatchObject({
      statement: { text: expect.stringContaining('correspondent 12.00 = 4167.00') },
    });
    expect(kyc.bank.ledger().filter(({ iban }) => iban.startsWith('BR'))).toMatchObject([
      { totalCents: 400_000 + 14_000 + 900 + 600 + 1200 },
    ]);
  });
});

describe('a breach', () => {
  test('in the input stops the step before anything is sent', async () => {
    const run = await submit({ ...tuition, customer: { ...tuition.customer, passport: 'none' } });
    expect(run.error).toMatchObject(breach(/customer\.passport/));
    expect(kyc.relay.briefings).toEqual([]);
  });

  test.each<[string, Spoil, RegExp]>([
    [
      'an output that does not fit',
      (real) => ({ ...real, outputJson: '{"findings":[],"taxCents":"750","feeCents":{}}' }),
      /taxCents/,
    ],
    [
      'no declaration',
      ({ outputJson }) => ({ outputJson }),
      /lacks confidenceScore, sourceVersion, expirationTimestamp/,
    ],
    ['no confidence', (real) => ({ ...real, confidenceScore: undefined }), /lacks confidenceScore\.$/],
    ['a confidence of 0', (real) => ({ ...real, confidenceScore: 0 }), /confidenceScore is below 0\.8/],
    [
      'an expiry that has passed',
      (real) => ({ ...real, expirationTimestamp: { seconds: 1 } }),
      /expirationTimestamp has passed/,
    ],
  ])('over gRPC, by %s, ends the retries when it comes twice', async (_, spoil, message) => {
    kyc.relay.spoil = spoil;
    const run = await submit();
    expect(run.error).toMatchObject(breach(message));
    expect(kyc.bank.callsIn(run.id).compliance).toBe(2);
  });

  test('by the real checker, which is unsure of a near match, pays nothing', async () => {
    const run = await submit(await requestOf('near-match'));
    expect(run.error).toMatchObject(breach(/confidenceScore/));
    expect(kyc.bank.callsIn(run.id)).toEqual({ assistant: 1, compliance: 2 });
  });

  test('is repaired by an agent that reads its feedback', async () => {
    const wrong = { findings: 'none', taxCents: 750, feeCents: {} };
    kyc.relay.spoil = (real, { feedback }) =>
      feedback ? real : { ...real, outputJson: JSON.stringify(wrong) };
    expect(await decide(await submit())).toMatchObject({
      state: 'completed',
      steps: { screen: { attempts: 2 } },
    });
    expect(kyc.relay.briefings[1].feedback).toEqual({ ...breach(/findings/), output: wrong });
  });

  test('by expiry during the wait for the officer has only that step redone, and keeps the approval', async () => {
    const file = join(kyc.bankFolder, 'sanctions.json');
    const list = await readFile(file, 'utf8');
    let expiryMs = 0;
    await writeFile(file, JSON.stringify({ ...JSON.parse(list), clearanceSeconds: 2 }));
    kyc.relay.spoil = (real) => ((expiryMs = real.expirationTimestamp!.seconds * 1000), real);
    const held = await submit().finally(() => writeFile(file, list));
    const before = kyc.bank.callsIn(held.id).compliance!;
    await eventually(() => expect(Date.now()).toBeGreaterThan(expiryMs));

    expect(await decide(held)).toMatchObject({ state: 'completed' });
    expect(kyc.bank.callsIn(held.id)).toEqual({
      assistant: 1,
      compliance: before + 1,
      statements: 1,
      payments: 1,
    });
  });
});

describe('applying', () => {
  test('refuses a breaking version, and names the field and whom it breaks', async () => {
    const [quote] = kyc.definitions.split('---');
    const next = quote!
      .replace('1.0.0', '1.1.0')
      .replace('required: [taxCents, feeCents]', 'required: [feeCents]');
    await expect(kyc.admin.apply(next)).rejects.toThrow(
      /breaking change from 1\.0\.0.*output\.taxCents[^]*transfer \(step quote\)[^]*served by assistant/,
    );
  });

  test('lists all that the high tier misses', async () => {
    const careless = `
      - { kind: Contract, name: rates, version: 1.0.0 }
      - { kind: Agent, name: rates, serves: [rates@1], identity: true, handshake: false }
      - { kind: Agent, name: mailer }
      - { kind: Workflow, name: hasty, tier: high, steps: { rate: { agent: rates }, tell: { agent: mailer } } }`;
    const { details }: any = await kyc.admin.apply(careless).catch((error: unknown) => error);
    expect(details.errors.map(({ message }: Error) => message)).toEqual(
      [/a contract .*"mailer"/, /declaration.*rates@1/, /handshake.*"rates"/, /"identity".*"mailer"/].map(
        (demand) => expect.stringMatching(demand),
      ),
    );
  });
});

describe('a caller', () => {
  test('needs the role', async () => {
    await expect(submit(tuition, officer)).rejects.toMatchObject(refusal(403, /submitter/));
    await expect(decide(await submit(), 'approve', teller)).rejects.toMatchObject(refusal(403, /reviewer/));
  });

  test('of another namespace is refused', async () => {
    const stranger = await kyc.hire({ ...TELLER, namespaces: ['other-bank'] });
    await expect(submit(tuition, stranger)).rejects.toMatchObject(refusal(403, /namespace/));
  });

  test('is refused once its token is revoked', async () => {
    const leaver = await kyc.hire(TELLER);
    await kyc.admin.tokens.revoke((await leaver.whoami()).tokenId!);
    await expect(submit(tuition, leaver)).rejects.toMatchObject({ status: 401 });
  });

  test("must be among the workflow's submitters", async () => {
    const intern = await kyc.hire({ ...TELLER, name: 'intern' });
    await expect(submit(tuition, intern)).rejects.toMatchObject(refusal(403, /token:intern/));
  });

  test("can't approve their own transfer, though another can", async () => {
    const manager = await kyc.hire({ name: 'manager', roles: ['operator'] });
    const held = await submit(tuition, manager);
    await expect(decide(held, 'approve', manager)).rejects.toMatchObject(refusal(403, /submit/));
    expect(denialsIn(await kyc.space.events(held.id))).toMatchObject([
      { action: 'review', by: 'token:manager' },
    ]);
    expect(await decide(held)).toMatchObject({ state: 'completed' });
  });
});

describe('a missing grant', () => {
  test('makes the run auth-required, until a reviewer who holds it gives it', async () => {
    const paid = kyc.bank.ledger().length;
    const asking = await decide(await submit(await requestOf('deposit')));
    expect(asking.state).toBe('auth-required');
    const junior = await kyc.hire({ name: 'junior', roles: ['reviewer'], grants: [] });
    await expect(decide(asking, 'approve', junior)).rejects.toMatchObject(refusal(403, /payments:large/));
    expect(kyc.bank.ledger()).toHaveLength(paid);
    expect(await decide(asking)).toMatchObject({ state: 'completed' });
    expect(kyc.bank.ledger()).toHaveLength(paid + 1);
  });

  test('that is refused fails the transfer', async () => {
    const asking = await decide(await submit(await requestOf('deposit')));
    expect((await decide(asking, 'reject')).error).toMatchObject({ code: 'not-authorized' });
  });

  test('is seen by the checker over gRPC', async () => {
    const trainee = await kyc.hire({ ...TELLER, grants: [] });
    expect((await submit(tuition, trainee)).error).toMatchObject({
      code: 'not-authorized',
      message: expect.stringContaining('token:teller > compliance lacks customers:read'),
    });
  });
});

describe("the customer's data", () => {
  test('is masked wherever it is shown, until an officer reveals it with a reason', async () => {
    const held = await submit();
    const review = await reviewOf(held);
    expect(review.actual).toMatchObject({ customer: 'C-1001', iban: '[sensitive]' });
    const shown = JSON.stringify([held, review, await officer.tasks(held.id), await officer.events(held.id)]);
    const logs = [kyc.gateway, ...kyc.fleet.coordinators].map((service) => service.output());
    for (const value of personal) expect([shown, ...logs].join()).not.toContain(value);

    const reason = 'To check the account';
    await expect(teller.personalData.reveal(held.id, { reason })).rejects.toMatchObject({ status: 403 });
    expect((await officer.personalData.reveal(held.id, { reason })).run.input).toEqual(tuition);
    expect((await kyc.space.events(held.id)).at(-1)).toMatchObject({
      type: 'run-revealed',
      actor: 'token:officer',
    });
  });

  test('is erased by its subject', async () => {
    const { id } = await submit({ ...tuition, customer: { ...tuition.customer, id: 'C-1002' } });
    await kyc.admin.personalData.erase({ subject: 'C-1002' });
    expect(await officer.run(id)).toMatchObject({ input: '[erased]' });
  });
});

/** The example's definitions in a namespace of their own, where a test plays the assistant. */
describe('an assistant that misbehaves', () => {
  const QUOTE = { taxCents: 750, feeCents: {} };
  const DECLARATION = {
    confidenceScore: 1,
    sourceVersion: 'rules-1',
    expirationTimestamp: '2999-01-01T00:00:00Z',
  };
  const TEAM = `---
kind: Workflow
name: team
tier: high
steps: { help: { crew: { members: [assistant, payments], root: assistant, exit: '\${{ true }}' } } }`;

  async function play(
    assistant?: (input: unknown, task: any) => unknown,
    request: object = { workflow: 'transfer', input: tuition },
  ) {
    const space = await kyc.fleet.namespace(kyc.definitions + TEAM);
    if (assistant) await space.serve({ assistant, payments: never });
    return { space, id: (await space.start(request)).id };
  }

  test.each([
    ['no declaration', undefined, /lacks confidenceScore, sourceVersion, expirationTimestamp/],
    [
      'an expired one',
      { ...DECLARATION, expirationTimestamp: '2020-01-01T00:00:00Z' },
      /expirationTimestamp has passed/,
    ],
    ['one that is too unsure', { ...DECLARATION, confidenceScore: 0.79 }, /confidenceScore is below 0\.8/],
  ])('is in breach with %s', async (_, declaration, message) => {
    const { space, id } = await play((_input, task) => {
      if (declaration) task.declare(declaration);
      return QUOTE;
    });
    expect((await space.finish(id)).error).toMatchObject(breach(message));
  });

  const order = {
    customer: 'C-1001',
    iban: 'CH0000000000000000042',
    cents: 1,
    quote: QUOTE,
    taxDueCents: 750,
  };
  const brief = {
    objective: 'Pay.',
    outputFormat: 'A receipt',
    tools: [],
    sources: [],
    boundaries: [],
    callBudget: 1,
  };

  test.each<[string, string, (task: any) => Promise<unknown>]>([
    ['hand-off', 'payments', (task) => task.handoff('payments', order)],
    ['delegate', 'payments', (task) => task.delegate('pay', { ...brief, agent: 'payments', input: order })],
    ['write', 'payments', (task) => task.mail.send('pay', { to: 'payments', body: order })],
    ['authorize', 'payments:write', (task) => task.authorize('pay', 'payments:write')],
  ])("can't reach the money by %s", async (action, target, attempt) => {
    let outcome: unknown;
    const assistant = async (_input: unknown, task: any) => {
      outcome = await attempt(task).catch((error: unknown) => error);
      task.declare(DECLARATION);
      return QUOTE;
    };
    const { space, id } = await play(assistant, { workflow: 'team', input: { country: 'CH', cents: 1 } });
    expect(await space.finish(id)).toMatchObject({ state: 'completed', output: { help: QUOTE } });
    const denials = denialsIn(await space.events(id));
    expect(denials).toMatchObject([{ action, by: 'assistant', target }]);
    expect(outcome).toMatchObject(denials[0].error);
    expect(space.callsTo('payments')).toEqual([]);
  });

  /** Takes the assistant's task as the fleet's own user, and sends a good result with no ack, as the user of `url`. */
  async function answerByHand(url: string) {
    const { space, id: run } = await play();
    const [own, sender] = await Promise.all([connect(kyc.fleet.amqpUrl), connect(url)]);
    try {
      const [inbox, outbox] = await Promise.all([own.createChannel(), sender.createConfirmChannel()]);
      const { content, properties } = await eventually(async () => {
        const delivery = await inbox.get(`muster.${space.name}.agent.assistant`, { noAck: true });
        if (!delivery) throw new Error('No task yet.');
        return delivery;
      });
      const { id, token } = JSON.parse(content.toString());
      const result = { type: 'result', id, token, output: QUOTE, declaration: DECLARATION };
      const userId = new URL(url).username;
      outbox.publish('muster.replies', properties.replyTo, Buffer.from(JSON.stringify(result)), { userId });
      await outbox.waitForConfirms();
    } finally {
      await Promise.all([own.close(), sender.close()]);
    }
    return { space, run };
  }

  test('is in breach with a result that had no ack', async () => {
    const { space, run } = await answerByHand(kyc.fleet.amqpUrl);
    await eventually(async () =>
      expect((await space.events(run)).map(({ data }) => data?.error)).toContainEqual(breach(/\back\b/)),
    );
  });

  test(
    "is not heard as another agent's broker user, even with the task's token",
    async () => {
      const url = Object.assign(new URL(kyc.fleet.amqpUrl), {
        username: 'muster.kyc.agent.payments',
        password: 'for-this-test',
      });
      await kyc.fleet.ctl('add_user', url.username, url.password);
      await kyc.fleet.ctl(
        'set_permissions',
        '-p',
        url.pathname.slice(1),
        url.username,
        '^$',
        '^muster\\.replies$',
        '^$',
      );
      const { space, run } = await answerByHand(url.href);
      await eventually(async () =>
        expect(denialsIn(await space.events(run))).toMatchObject([
          { action: 'answer', by: expect.stringContaining(url.username) },
        ]),
      );
      expect((await space.read(`/v1/runs/${run}`)).steps.quote.output).toBeUndefined();
    },
    SLOW_MS,
  );
});
