import fc from 'fast-check';
import { formatStamp } from '#clock';
import { Payload, sha256 } from '#contracts';
import type { Event } from '#engine';
import { LogCodec } from './codec.js';

const PLAN = Payload.of([{ name: 'é'.repeat(500) }]);
const TYPES = [
  'run-submitted',
  'step-opened',
  'task-scheduled',
  'task-acked',
  'task-queued',
  'anything-else',
];
const FIELDS = ['plan', 'input', 'hash', 'nonce', 'agent', 'reads', 'build', 'unlisted'];

const value = fc.oneof(
  fc.constantFrom(undefined, null, 0, false, '', 'sha256:junk', ['a'], { a: null }, PLAN),
  fc.constantFrom(sha256('one'), sha256('two')),
  fc.string({ unit: 'grapheme' }).map((text) => Payload.of(text)),
);
const decision = fc.record({
  ms: fc.integer({ min: 0, max: 9e12 }),
  at: fc.integer({ min: 0, max: 9e12 }),
  counter: fc.constantFrom(0, 7, 99_999),
  writer: fc.constantFrom('a', 'b-0'),
  actor: fc.constantFrom(undefined, 'admin'),
  facts: fc.array(
    fc.record({
      type: fc.constantFrom(...TYPES),
      node: fc.constantFrom('', 'a/1'),
      cause: fc.nat(9),
      data: fc.dictionary(fc.constantFrom(...FIELDS), value, { noNullPrototype: true }),
    }),
    { minLength: 1, maxLength: 5 },
  ),
});

const plain = (events: Event[]): unknown => JSON.parse(JSON.stringify(events));

test('any events come back as they were, whoever reads and writes on', () => {
  fc.assert(
    fc.property(fc.array(decision, { maxLength: 6 }), (decisions) => {
      const codecs = [new LogCodec(), new LogCodec()] as const;
      let seq = 0;
      for (const { ms, at, counter, writer, actor, facts } of decisions) {
        const events = facts.map((fact, index) => {
          return { ...fact, seq: ++seq, hlc: formatStamp(ms, counter + index, writer), at, actor };
        });
        const [writing, reading] = writer === 'a' ? codecs : [codecs[1], codecs[0]];
        const read = writing.encode(events).flatMap((entry) => reading.decode(entry));
        expect(plain(read)).toEqual(plain(events));
        expect([reading.head, reading.bytes]).toEqual([writing.head, writing.bytes]);
      }
    }),
    { seed: 1, numRuns: 200 },
  );
});

test('the stored form stays as it is, and keeps the halves of a receipt apart when they differ', () => {
  const codec = new LogCodec();
  const store = (seq: number, type: string, data: object) =>
    codec.encode([{ type, data, seq, hlc: formatStamp(1000 + seq, 0, 'w'), at: 1000, node: 'a', cause: 1 }]);
  const [sent, other] = [sha256('sent'), sha256('other')];
  expect([
    ...store(2, 'step-opened', { step: 1, input: Payload.of({ n: 1 }), within: 'b' }),
    ...store(3, 'task-scheduled', { agent: 'x', attempt: 1, leaseMs: 5, timeoutMs: 9, hash: sent }),
    ...store(4, 'task-acked', { nonce: 'n', hash: sent }),
    ...store(5, 'task-acked', { nonce: 'n', hash: other }),
    ...store(6, 'timer-set', { dueAtMs: 7 }),
  ]).toMatchInlineSnapshot(`
   [
     "p{"n":1}",
     "d[2,1002,0,"w",2,null,[3,"a",1,1,{"$":0},null,null,{"within":"b"}]]",
     "d[3,1,0,0,3,null,[6,"a",2,"x",1,5,9,"evuzNH-3JS5TPVjZnXLZEG_G_bPzDfI_pwt2TBWsQsU"]]",
     "d[4,1,0,0,4,null,[7,"a",3,"n",0]]",
     "d[5,1,0,0,5,null,[7,"a",4,"n","2SmKENGwc1g33EvYXaxkGw887yekfl1TpU8vP1svz_o"]]",
     "d[6,1,0,0,6,null,["timer-set","a",5,{"dueAtMs":7}]]",
   ]
  `);
});

test('runs that are read share one copy of a plan, which is stored deflated', () => {
  const event = { type: 'run-submitted', seq: 1, hlc: formatStamp(1, 0, 'w'), at: 1, node: '', cause: 0 };
  const entries = new LogCodec().encode([{ ...event, data: { plan: PLAN } }]);
  const read = () => {
    const codec = new LogCodec();
    return (entries.flatMap((entry) => codec.decode(entry))[0]!.data as { plan: Payload }).plan;
  };
  expect(read().text).toBe(PLAN.text);
  expect(read()).toBe(read());
  expect(entries[0]?.length).toBeLessThan(PLAN.bytes / 10);
});

test.each([
  ['x', 'unknown kind'],
  ['d[1,1,0,"w",0,null,[1,"",1,0,{"$":4}]]', 'payload 4'],
  ['d[1,1,0,"w",0,null,[99,"",1]]', 'code 99'],
])('the damaged entry %s is refused', (entry, cause) => {
  expect(() => new LogCodec().decode(entry)).toThrow(cause);
});
