import { HybridClock, seededRandom } from '#clock';
import { csvLinesOf, DEFAULT_LIMITS, type DeviationView, formatTime } from '#contracts';
import type { Command } from '../commands.js';
import type { Context } from '../machine.js';
import { EMPTY_POLICY } from '../policy/policy.js';
import { DEVIATIONS_KEPT } from './bounds.js';
import { deviationIn, deviationsIn, registerMachine as machine } from './register-machine.js';
import { groupDeviations, searchDeviations } from './search.js';

const AT = formatTime(1000);
const DONE = { state: 'corrected', correction: 'Mended.', correctedAt: AT } as const;

const deviation = (id: string, more: Partial<DeviationView> = {}): DeviationView => ({
  id,
  kind: 'drift',
  state: 'open',
  agent: 'adviser',
  cause: 'It is stale.',
  beganAt: AT,
  detectedAt: AT,
  ...more,
});

function bench() {
  let state = machine.empty('deviations');
  const context: Context = {
    namespace: 'default',
    now: 2000,
    hlc: new HybridClock({ now: () => 2000 }, 'desk').tick(),
    random: seededRandom(1),
    policy: EMPTY_POLICY,
    limits: DEFAULT_LIMITS,
    logBytes: 0,
    actor: 'ann',
  };
  const send = (command: Command) => {
    const decision = machine.decide(state, command, context);
    state = decision.events.reduce((before, event) => machine.evolve(before, event), state);
    return decision;
  };
  return {
    send,
    note: (...deviations: DeviationView[]) => send({ type: 'note-deviations', deviations }),
    get: (id: string) => deviationIn(state, id),
    state: () => state,
    restate: () => {
      const envelope = { seq: state.seq + 1, hlc: context.hlc, at: 0, node: '', cause: 0 };
      state = machine.evolve(machine.empty('deviations'), { ...machine.snapshot!(state), ...envelope });
    },
  };
}

it('takes news twice and in any order', () => {
  const { note, get } = bench();
  note(deviation('a', DONE));
  expect([note(deviation('a')).events, note(deviation('a', DONE)).events]).toEqual([[], []]);
  note(deviation('b'));
  expect(note(deviation('b')).events).toEqual([]);
  note(deviation('b', DONE));
  expect([get('a'), get('b')]).toMatchObject([DONE, DONE]);
});

it("closes a rewound run's deviations, those of its children and those that come late", () => {
  const { note, send, restate, get } = bench();
  note(
    deviation('own', { run: 'r' }),
    deviation('child', { run: 'c', rootRun: 'r' }),
    deviation('other', { run: 'x' }),
  );
  send({
    type: 'note-deviations',
    deviations: [],
    rewound: { run: 'r', correction: 'Again.', correctedAt: AT },
  });
  restate();
  note(deviation('late', { run: 'r' }));
  expect(['own', 'child', 'late', 'other'].map((id) => get(id)?.correction)).toEqual([
    'Again.',
    'Again.',
    'Again.',
    undefined,
  ]);
});

it('follows instances by the latest word, and counts a drift that goes on once', () => {
  const { send, state, restate } = bench();
  const tell = (policySeq: number, ...causes: string[]) =>
    send({
      type: 'note-instances',
      agent: 'adviser',
      policySeq,
      deviations: causes.map((cause) => deviation(cause + policySeq, { kind: 'instance-drift', cause })),
    });
  tell(1, 'tax');
  tell(3, 'tax', 'fees');
  tell(4, 'fees');
  restate();
  tell(2, 'tax');
  expect(deviationsIn(state()).map(({ id, state }) => `${id} ${state}`)).toEqual([
    'fees3 open',
    'tax1 corrected',
  ]);
});

it('lets one correction stand, and keeps an assigned owner', () => {
  const { note, send, get } = bench();
  const resolve = (id: string, correction: string) =>
    send({ type: 'resolve-deviation', id, correction }).refusal?.code;
  note(deviation('a'), deviation('b'));
  send({ type: 'assign-deviation', id: 'b', owner: 'tax-team' });
  expect([
    resolve('a', 'One.'),
    resolve('a', 'One.'),
    resolve('a', 'Two.'),
    resolve('b', 'One.'),
    resolve('c', 'One.'),
  ]).toEqual([undefined, undefined, 'deviation-closed', undefined, 'not-found']);
  expect([get('a')?.owner, get('b')?.owner]).toEqual(['ann', 'tax-team']);
});

it('lets a flood push out only itself', () => {
  const { note, get, state, restate } = bench();
  const rare = [deviation('cause', { cause: 'Another.' }), deviation('agent', { agent: 'clerk' })];
  note(...rare);
  for (let index = 0; index < DEVIATIONS_KEPT.count + 10; index++)
    note(deviation(`repeat-${index}`), deviation(`done-${index}`, { ...DONE, cause: `Cause ${index}.` }));
  restate();
  expect([get('cause'), get('agent'), get('repeat-11'), get('repeat-12')?.id]).toEqual([
    ...rare,
    undefined,
    'repeat-12',
  ]);
  expect([state().open.entries.size, state().corrected.entries.size, state().dropped]).toEqual([
    DEVIATIONS_KEPT.count,
    DEVIATIONS_KEPT.count,
    12,
  ]);
});

it('is bounded in bytes too', () => {
  const { note, state } = bench();
  const long = 'é'.repeat(5000);
  for (let index = 0; index < 1500; index++) note(deviation(`${index}`, { cause: long, reason: long }));
  const sizes = deviationsIn(state()).map((one) => Buffer.byteLength(JSON.stringify(one)));
  expect(sizes.reduce((sum, size) => sum + size)).toBeLessThanOrEqual(DEVIATIONS_KEPT.bytes);
  expect(sizes.length).toBeGreaterThan(900);
});

it('is searched, and groups repeats', () => {
  const later = formatTime(61_000);
  const all = [
    deviation('a', { worldModel: { sources: { tax: 'v1' } } }),
    deviation('b', { ...DONE, detectedAt: later, owner: 'ann' }),
    deviation('c', { kind: 'review', fields: ['/Fee'], rootRun: 'r' }),
  ];
  const ids = (filter: object) =>
    searchDeviations(all, filter, 62_000)
      .map(({ id }) => id)
      .join('');
  const filters = [
    {},
    { source: 'tax' },
    { source: 'constructor' },
    { text: 'fEE' },
    { since: '30s' },
    { since: later },
    { run: 'r' },
    { owner: 'ann' },
    { state: 'open', kind: 'drift' },
  ];
  expect(filters.map(ids)).toEqual(['bca', 'a', '', 'c', 'b', 'b', 'c', 'b', 'a']);
  expect(groupDeviations(searchDeviations(all, {}, 0))).toMatchObject([
    { kind: 'drift', count: 2, open: 1, firstAt: AT, lastAt: later },
    { kind: 'review', count: 1 },
  ]);
});

it.each([
  ['=1+1', `"'=1+1"`],
  ['\t@sum', `"' @sum"`],
  ['-2', `"'-2"`],
  ['a",\r\n=b', '"a"", =b"'],
])('exports %j as text', (correction, cell) => {
  expect(csvLinesOf([deviation('a', { correction })])[1]).toContain(`,${cell},`);
});
