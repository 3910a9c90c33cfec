import fc from 'fast-check';
import { systemClock } from '#clock';
import type { Effect, GateRules } from '#contracts';
import { freshRedis } from '../../../test/support/services.js';
import { MemoryStore } from './memory/memory-store.js';
import { redisStore, scanAll, T0, Writer } from './store.fixture.js';
import type { Commit, LogCommit, NamespaceStore, Store } from './store.js';

// Few names, so that effects keep meeting. Times are offsets from the step's own, until `dated` is applied.
const LOGS = ['r1', 'r2', 'r3'];
const AGENTS = ['a', 'b'];
const INDEXES = ['open', 'closed'];
const log = fc.constantFrom(...LOGS);
const agent = fc.constantFrom(...AGENTS);
const index = fc.constantFrom(...INDEXES);
const member = fc.constantFrom(...LOGS, '😀', '\uffff');
const key = fc.constantFrom('1', '2', '3', '4', '5', '6', '7', '8');
const fairnessKey = fc.constantFrom('', 'x', 'y', 'z z');
const score = fc.constantFrom(-1, 0, 7, 2 ** 53 - 1);
const offsetMs = fc.constantFrom(-500, 0, 0.5, 100, 1000, 7000);
const maybe = <T>(value: fc.Arbitrary<T>) => fc.option(value, { nil: undefined, freq: 2 });
const rarely = <T>(value: fc.Arbitrary<T>) =>
  fc.oneof({ arbitrary: fc.constant(undefined), weight: 7 }, { arbitrary: value, weight: 1 });
const kind = (weight: number, type: string, fields = {}) => ({
  weight,
  arbitrary: fc.record({ type: fc.constant(type), ...fields }, { noNullPrototype: true }),
});

const call = fc.record({ outcome: fc.constantFrom('success', 'failure', 'lapse'), beganAtMs: offsetMs });
const effect = fc.oneof(
  kind(30, 'enqueue', {
    agent,
    key,
    fairnessKey,
    priority: fc.constantFrom(0, 0, 0, 5, 100, -100),
    isRetry: fc.constantFrom(false, false, true),
  }),
  kind(30, 'release', {
    agent: fc.constantFrom(...AGENTS, ...AGENTS, ''),
    key,
    tokens: maybe(fc.nat(700)),
    call: maybe(call),
  }),
  kind(3, 'begin', { agent, key, fairnessKey }),
  kind(4, 'renew-lease', { key, untilMs: offsetMs }),
  kind(4, 'index', { index, member, score }),
  kind(2, 'unindex', { index, member }),
  kind(2, 'summarise', { summary: fc.constantFrom('', 'one', 'two') }),
  kind(2, 'wake', { atMs: offsetMs }),
  kind(2, 'reset-timer', { atMs: maybe(offsetMs) }),
  kind(2, 'send', { key }),
  kind(1, 'hold-gate', { agent, untilMs: offsetMs }),
  kind(1, 'wake-gate', { agent }),
  kind(1, 'halt', { log }),
  kind(1, 'unhalt', { log }),
) as fc.Arbitrary<Effect>;

const rules: fc.Arbitrary<GateRules> = fc.record({
  ceiling: fc.constantFrom(1, 3, 6, 100, 100),
  ceilingPerKey: maybe(fc.constantFrom(1, 2)),
  rate: maybe(
    fc.record({
      name: fc.constantFrom('shared', 'shared', 'own'),
      tasksPerMinute: maybe(fc.constantFrom(7.5, 60, 200)),
      tokensPerMinute: maybe(fc.constantFrom(7000, 60_000)),
    }),
  ),
  retriesPerMinute: fc.constantFrom(0, 1, 4, 600),
  isHeld: rarely(fc.boolean()),
  probe: rarely(fc.record({ fromMs: offsetMs, everyMs: fc.constantFrom(300, 2000), count: fc.nat(2) })),
  window: fc.record({ size: fc.nat(6), fromMs: fc.constantFrom(-T0, -T0, 0) }),
});
const gates = fc.record({ a: rules, b: rules });

const change = fc.record({
  log,
  isStale: rarely(fc.boolean()),
  append: maybe(
    fc.record({
      entries: fc.array(fc.string({ unit: 'grapheme' }), { maxLength: 3 }),
      replace: rarely(fc.boolean()),
    }),
  ),
  effects: fc.array(effect, { maxLength: 9 }),
  unhalted: rarely(fc.array(log, { maxLength: 2 })),
  admission: rarely(
    fc.record({
      ceilings: fc.array(fc.record({ index, limit: fc.nat(5) }), { maxLength: 2 }),
      maxBytes: fc.nat(600),
      maxMemoryPercent: fc.constant(85),
    }),
  ),
  isRepair: fc.boolean(),
});
const pointer = fc.tuple(log, key).map((parts) => parts.join('#'));
const limit = fc.nat(5);

const step = fc.record({
  // Callers' clocks disagree, so time sometimes goes back.
  passMs: fc.constantFrom(0, 0, -40, 1, 120, 700, 2500, 9000),
  gates: rarely(gates),
  changes: fc.uniqueArray(change, { selector: (one) => one.log, maxLength: 3 }),
  delivered: fc.array(pointer, { maxLength: 12 }),
  isPolicyStale: rarely(fc.boolean()),
  isResent: rarely(fc.boolean()),
  claim: maybe(fc.record({ queue: fc.constantFrom('timers', 'leases', 'outbox', 'gates'), limit })),
  postpone: rarely(pointer),
  resend: maybe(fc.record({ agent, limit })),
  capacity: rarely(fc.record({ agent, slots: fc.nat(8), untilMs: offsetMs })),
  prune: rarely(fc.array(log, { maxLength: 2 })),
  range: fc.record({
    order: fc.constantFrom('ascending', 'descending'),
    limit,
    after: maybe(fc.record({ member, score })),
    maxScore: maybe(score),
  }),
  pointer,
});
type Step = typeof step extends fc.Arbitrary<infer Value> ? Value : never;

function dated<T>(value: T, nowMs: number): T {
  const isTime = (name: string): boolean => /^(at|until|from|beganAt)Ms$/.test(name);
  return JSON.parse(JSON.stringify(value), (name, field) => (isTime(name) ? nowMs + field : field));
}

async function draft(
  writer: Writer,
  { changes, delivered, isPolicyStale }: Step,
  id: number,
): Promise<Commit> {
  const logs = changes.map(async ({ isStale, append, ...rest }): Promise<LogCommit> => {
    const { head } = await writer.namespace.read(rest.log, 0);
    return {
      ...rest,
      expectedHead: isStale ? 'old' : head,
      append: append && { ...append, head: `head ${id}` },
    };
  });
  const policy = { log: 'policy', head: isPolicyStale ? 'old' : '' };
  return writer.draft(await Promise.all(logs), { delivered, policy });
}

/** Takes a step, and answers all that the store said. */
async function take(namespace: NamespaceStore, commit: Commit, step: Step): Promise<object> {
  const { nowMs } = commit;
  const { claim, postpone, resend, capacity, prune } = step;
  if (postpone) await namespace.postpone(postpone, nowMs + 50);
  if (capacity) await namespace.setCapacity(capacity.agent, capacity.slots, nowMs, capacity.untilMs);
  return {
    commit: await namespace.commit(commit),
    resent: step.isResent && (await namespace.commit(commit)),
    claimed: claim && (await namespace.claim(claim.queue, nowMs, nowMs + 300, claim.limit)),
    resends: resend && (await namespace.resendUnbegun(resend.agent, nowMs, 200, resend.limit)),
    pruned: prune && (await namespace.prune(prune, ['closed'])),
    seen: await Promise.all([
      ...AGENTS.map((name) => namespace.gate(name)),
      namespace.totals(),
      namespace.firstDue('timers'),
      namespace.firstDue('outbox'),
      namespace.range('open', step.range),
      namespace.leaseEnd(step.pointer),
      namespace.locate('a', [step.pointer]),
      namespace.summaries(LOGS),
    ]),
  };
}

const contents = (namespace: NamespaceStore): Promise<unknown[]> =>
  Promise.all([
    ...LOGS.map((name) => namespace.read(name, 0)),
    ...INDEXES.map((name) => namespace.range(name, { order: 'ascending', limit: 99 })),
    ...(['logs', 'timers', 'leases', 'halted'] as const).map((of) => scanAll(namespace, { of })),
    ...AGENTS.flatMap((name) =>
      (['slots', 'waiting'] as const).map((of) => scanAll(namespace, { of, agent: name })),
    ),
    ...(['timers', 'leases', 'outbox', 'gates'] as const).map((queue) =>
      namespace.claim(queue, 2 * T0, 2 * T0, 99),
    ),
  ]);

let server: Awaited<ReturnType<typeof freshRedis>>;
let redis: Store;
beforeAll(async () => {
  server = await freshRedis({ appendfsync: 'no' });
  redis = redisStore(server.url);
});
afterAll(async () => {
  await redis.close();
  await server.stop();
});

// SEED and RUNS in the environment widen the search.
it('gives the same answers in memory and in Redis', async () => {
  const steps = fc.array(step, { minLength: 1, maxLength: 50, size: 'max' });
  const property = fc.asyncProperty(gates, steps, async (firstGates, undated) => {
    const writer = new Writer(new MemoryStore(systemClock));
    const twin = redis.namespace(writer.name);
    writer.gates = dated(firstGates, T0);
    for (const [id, next] of undated.entries()) {
      writer.nowMs += next.passMs;
      const one = dated(next, writer.nowMs);
      writer.gates = one.gates ?? writer.gates;
      const commit = await draft(writer, one, id);
      expect(await take(twin, commit, one)).toEqual(await take(writer.namespace, commit, one));
    }
    expect(await contents(twin)).toEqual(await contents(writer.namespace));
  });
  await fc.assert(property, {
    seed: Number(process.env.SEED ?? 1),
    numRuns: Number(process.env.RUNS ?? 60),
  });
});
