import { FakeClock, sleep } from '#clock';
import type { RunView } from '#sdk';
import { Checker } from './chain.js';
import { type Bounds, offerLoad } from './load.js';

/** Each run takes 10 ms. */
async function load(
  bounds: Partial<Bounds>,
  flawIn: (index: number) => string | undefined = () => undefined,
) {
  const clock = new FakeClock();
  const whole = { open: 2, runs: 100, durationMs: 1000, signal: new AbortController().signal, ...bounds };
  const outcome = offerLoad(clock, whole, (index) => sleep(clock, 10).then(() => flawIn(index)));
  await clock.advance(2000);
  return outcome;
}

test('the load ends at its count, its time, its signal or its first failure', async () => {
  const stop = new AbortController();
  const stopping = () => {
    stop.abort();
    return undefined;
  };
  const throwing = (index: number) => {
    if (index >= 2) throw new Error(`Run ${index} broke.`);
    return undefined;
  };
  expect(await load({ runs: 3 })).toMatchObject({ elapsedMs: 20, latenciesMs: Float64Array.of(10, 10, 10) });
  expect((await load({ durationMs: 25 })).latenciesMs).toHaveLength(6);
  expect((await load({ signal: stop.signal }, stopping)).latenciesMs).toHaveLength(2);
  expect(await load({}, throwing)).toMatchObject({ elapsedMs: 20, failed: 2, firstFailure: 'Run 2 broke.' });
});

test("an output is wrong if it missed a step, was changed, or is another run's", () => {
  const checker = new Checker({ open: 1, steps: 2, bytes: 9 });
  const right = { ...checker.inputOf(7), hops: 2 };
  const flawIn = (output: unknown, state = 'completed') =>
    checker.flawIn(7, { id: 'r', state, output } as RunView);
  expect(flawIn(right)).toBeUndefined();
  for (const wrong of [{ ...right, hops: 1 }, { ...right, text: '' }, { ...right, run: 8 }, null])
    expect(flawIn(wrong)).toMatch('wrong output');
  expect(flawIn(right, 'working')).toBe('The run r is working.');
});
