import { FakeClock, seededRandom } from '#clock';
import type { Check } from './checks.js';
import { Examination } from './examination.js';
import { lineToConsumer } from './flawed-consumer.fixture.js';

/** Each flaw, the one check that it must fail, and words from what that finds. */
const FLAWS = [
  ['sends no JSON', 'messages', 'JSON'],
  ['sends no real token', 'messages', "task's token"],
  ['asks for no verdicts', 'messages', 'can get no verdict'],
  ['sends transient replies', 'messages', 'not persistent'],
  ['does not ack', 'ack', 'first reply is a heartbeat'],
  ['hashes its own JSON', 'hash', "not the task's"],
  ['copies the hash', 'hash', 'copies the header'],
  ['sends its ack once', 'repeats-ack', 'did not ack again'],
  ['changes its nonce', 'repeats-ack', 'changed the nonce'],
  ['takes any go', 'waits-for-go', 'before its ack was cleared'],
  ['takes the id as its nonce', 'fresh-nonce', 'one nonce for two'],
  ['starts on stop', 'obeys-stop', 'went on'],
  ['sends no heartbeats', 'heartbeats', 'It was silent for'],
  ['works on after a cancel', 'obeys-cancel', 'after a heartbeat got'],
  ['sends no outcome', 'outcome', 'no valid outcome'],
  ['sends two outcomes', 'outcome', 'and then a failure'],
  ['sends its result once', 'repeats-outcome', 'did not send its result again'],
  ['never stops sending its result', 'repeats-outcome', 'after its outcome was accepted'],
] as const;

async function examine(flaw: string, options = {}): Promise<Check[]> {
  const clock = new FakeClock();
  const terms = { input: 5000, leaseMs: 3000, timeoutMs: 60_000, patienceMs: 15_000, hasHandshake: true };
  const connect = lineToConsumer(flaw, clock);
  const examination = new Examination({
    ...terms,
    agent: 'a',
    connect,
    clock,
    random: seededRandom(1),
    ...options,
  });
  return clock.until(examination.run());
}

const those = (status: string, checks: Check[]) => checks.filter((check) => check.status === status);

it('passes the consumer that the flaws are planted in, if it has none', async () => {
  expect(those('ok', await examine('nothing'))).toHaveLength(11);
});

it.each(FLAWS)('fails a consumer that %s for %s alone', async (flaw, check, words) => {
  expect(those('fail', await examine(flaw))).toMatchObject([
    { check, found: expect.stringContaining(words) },
  ]);
});

it('does not vouch for what quick work gave no occasion to show', async () => {
  const checks = await examine('sends no heartbeats', { input: 200 });
  expect(those('skip', checks).map(({ check }) => check)).toEqual(['heartbeats', 'obeys-cancel']);
  expect(those('fail', checks)).toEqual([]);
});

it('names the field of an invalid reply, and a broker user that would not be heard', async () => {
  expect(those('fail', await examine('sends an invalid result', { identity: 'someone' }))).toMatchObject([
    { check: 'messages', found: expect.stringMatching(/user_id is not someone.*usage\.costUsd/) },
    { check: 'outcome' },
  ]);
});

it('asks only for an outcome of an agent without the handshake', async () => {
  expect(await examine('does not ack', { hasHandshake: false })).toMatchObject([
    { check: 'messages', status: 'ok' },
    { check: 'outcome', status: 'ok' },
  ]);
});
