import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { Writable } from 'node:stream';
import { copyAgents, type Demo } from '../../examples/catalogue.js';
import { demo as helpdesk } from '../../examples/helpdesk/demo.js';
import { demo as refund } from '../../examples/refund/demo.js';
import { Shell } from '../../examples/shell.js';
import { demo as trip } from '../../examples/trip/demo.js';
import { SLOW_MS, stopAll, User } from '../cli/cli.fixture.js';
import { api, metric } from '../support/api.js';
import { freshVhost } from '../support/services.js';

let user: User;
let shell: Shell;
let url: string;
let screen = '';

beforeAll(async () => {
  user = await User.create();
  await Promise.all(['trip', 'helpdesk', 'refund'].map((name) => copyAgents(name, user.folder)));
  const { ready } = await user.dev(['.'], { env: { MUSTER_AMQP_URL: (await freshVhost()).url } });
  const write = (text: Buffer, _encoding: string, done: () => void) => {
    screen += text.toString();
    done();
  };
  shell = new Shell(user.folder, new Writable({ write }));
  shell.connect(ready);
  ({ url } = ready);
}, SLOW_MS);
afterAll(async () => {
  await shell.stopAll();
  await stopAll();
}, SLOW_MS);

/** What a demo shows, and the runs that it started, oldest first. */
async function play(demo: Demo) {
  screen = '';
  await demo(shell, user.folder);
  const ids = screen.match(/^[\da-f]{24}$/gm) ?? [];
  return { shown: screen, runs: await Promise.all(ids.map((id) => shell.client.run(id))) };
}

const eventsOf = async (id: string) => (await shell.client.events(id, { limit: 1000 })).items;
const inOrder = (...parts: string[]) => new RegExp(parts.join('[^]*'));

describe('trip', () => {
  test('replans after a conflict, and lets a person end a deadlock', async () => {
    const { shown, runs } = await play(trip);
    expect(runs.map(({ output }) => output)).toEqual([
      { flight: 'MU 102', hotel: 'Petit Phare', cost: 540 + 4 * 180, overruled: [] },
      { flight: 'MU 102', hotel: 'Porte Lointaine', cost: 540 + 4 * 85, overruled: ['policy'] },
    ]);
    expect(shown).toMatch(
      inOrder(
        'plan-2 +plans hotel, policy, budget, to settle a conflict: With Grand Quai the trip costs \\$1780',
        'deadlock: The conflict of round 2 came up again in round 4',
        'PARTIAL PLAN\nSo far MU 102 and Grand Quai',
        '2\\. Porte Lointaine is against the policy',
        'RESULTS SO FAR',
        'approve \\S+ \\[--rounds N\\]',
        'correct \\S+ --output',
        'reject \\S+ --reason',
      ),
    );

    const firstRound = (await eventsOf(runs[0]!.id))
      .filter(({ type, node }) => node.includes('round-1/') && /^task-(scheduled|completed)$/.test(type))
      .map(({ type, node }) => `${/flight|hotel/.test(node) ? 'search' : 'check'} ${type}`);
    const stages = ['search', 'check'].flatMap((who) => [`${who} task-scheduled`, `${who} task-completed`]);
    expect(firstRound).toEqual(stages.flatMap((stage) => [stage, stage]));
  });

  test('settles one conflict after another', async () => {
    const { output } = await shell.run('trip', 'examples/trip/requests/long-haul.json');
    expect(output).toMatchObject({ flight: 'MU 231', hotel: 'Petit Phare', cost: 780 + 3 * 180 });
  });

  test('keeps to the policy if the budget is overruled', async () => {
    const { id } = await shell.run('trip', 'examples/trip/requests/shoestring.json');
    const [review] = (await shell.client.reviews({ run: id })).items;
    await shell.client.decide(review!.id, { verdict: 'approve', reason: 'Overrule budget' });
    const { output } = await shell.client.run(id, { wait: '1m' });
    expect(output).toMatchObject({ hotel: 'Grand Quai', overruled: ['budget'] });
  });

  test('says why a trip is impossible', async () => {
    const input = { from: 'Lima', to: 'Paris', nights: 1, budget: 5000 };
    const { error } = await shell.client.start({ workflow: 'trip', input }, { wait: '1m' });
    expect(error).toEqual({ code: 'impossible', message: expect.stringContaining('no flight from Lima') });
  });
});

describe('helpdesk', () => {
  test('hands off directly, mends a misspelt name, and returns to the root', async () => {
    const { shown, runs } = await play(helpdesk);
    expect(runs[0]).toMatchObject({ steps: { help: { attempts: 5 } } });
    expect(runs[0]!.output).toEqual({
      path: ['general', 'sales', 'billing', 'legal', 'general'],
      reply: [/Thank you/, /\$400 a month/, /INV-342.* unpaid/, /^Clause 7\.1/, /A person.*dog/].map((line) =>
        expect.stringMatching(line),
      ),
    });
    expect(shown).toMatch(
      inOrder(
        'hop-1 +handoff to biling refused: .*Did you mean "billing"',
        'hop-1 +sales hands off to billing',
        'control returns to general: legal finished',
      ),
    );
  });

  test('takes another way for another ticket', async () => {
    const { output } = await shell.run('helpdesk', 'examples/helpdesk/tickets/charged-twice.json');
    expect(output).toEqual({
      path: ['general', 'billing', 'legal', 'general'],
      reply: [/Thank you/, /INV-347.*owe you \$60/, /^Clause 4\.2/].map((line) =>
        expect.stringMatching(line),
      ),
    });
  });
});

describe('refund', () => {
  async function ledgerOf(order: string) {
    const lines = (await readFile(join(user.folder, 'refund', '.ledger.jsonl'), 'utf8')).split('\n');
    return lines.filter((line) => line.includes(order)).map((line) => JSON.parse(line));
  }

  test('catches a false claim of success, pays once, and vetoes a second refund', async () => {
    const { shown, runs } = await play(refund);
    const entries = await ledgerOf('O-1001');
    expect(entries).toMatchObject([
      { method: 'card-4417', cents: 4850, status: 'declined' },
      { method: 'store-credit', cents: 4850, status: 'settled' },
    ]);
    expect(runs).toMatchObject([
      { output: { decision: 'approve', refund: { receipt: entries[1].receipt } } },
      { error: { code: 'vetoed' } },
    ]);
    const metrics = await api(url).metrics();
    expect(metric(metrics, 'muster_votes_total', { outcome: 'vetoed' })).toBe(1);
    const claim = (await eventsOf(runs[0]!.id)).find(
      ({ type, node }) => type === 'step-closed' && node === 'pay/work-1',
    );
    expect(claim!.data.output).toMatchObject({ message: 'Refunded $48.50 to card-4417.' });
    expect(shown).toMatch(
      inOrder(
        'decided approve by [23] of 3 votes',
        'terms +reads the work of order',
        'work-1 +suspended after .* to wait for "methods"',
        'work-1 +"methods" is answered',
        'answered .* is declined. Of 4850 cents for O-1001, 0 went out',
        'ledger-check fails the work',
        'work-2 +asked again',
        'ledger-check passes the work',
        'finance votes veto',
        'no decision',
      ),
    );
  });

  test('outvotes one voter, and passes honest work at once', async () => {
    const { output } = await shell.run('refund', 'examples/refund/requests/unwanted.json');
    expect(output).toMatchObject({ decision: 'approve', refund: { tried: ['card-0082'] } });
    expect(await ledgerOf('O-1002')).toMatchObject([{ cents: 8900, status: 'settled' }]);
  });

  test('pays nothing when the vote is against', async () => {
    const { output } = await shell.run('refund', 'examples/refund/requests/too-late.json');
    expect(output).toMatchObject({ decision: 'reject', refund: null });
    expect(await ledgerOf('O-1003')).toEqual([]);
  });
});

test('none of these runs has a leak', async () => {
  const { items, examined } = await shell.client.leaks.audit();
  expect(examined).toBeGreaterThan(5);
  expect(items).toEqual([]);
});
