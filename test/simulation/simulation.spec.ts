import { describeFailure, simulate } from './simulate.js';
import { Tally } from './tally.js';

/** Any change to Muster shifts every seed's draws, so it goes on past the least until it has met everything. */
const SEEDS = { least: 80, most: 600 };

describe('the simulator', () => {
  it('keeps every promise, while every fault, misdeed, kind of step and ending of a pattern occurs', async () => {
    const tally = new Tally();
    const failures = [];
    for (let seed = 1; seed <= SEEDS.most && (seed <= SEEDS.least || tally.missing().length > 0); seed++) {
      const { violation } = await simulate(seed, { tally });
      if (violation) failures.push(describeFailure(seed, violation));
    }
    expect(failures).toEqual([]);
    expect(tally.missing()).toEqual([]);
  }, 300_000);

  it('gives one history for one seed, watched or not, and another for the next', async () => {
    const digests = [];
    for (let seed = 1; seed <= 5; seed++) digests.push((await simulate(seed)).digest);
    expect(new Set(digests).size).toBe(5);

    for (let seed = 5; seed >= 1; seed--) {
      const lines: string[] = [];
      const { digest } = await simulate(seed, { print: (line) => lines.push(line) });
      expect(digest).toBe(digests[seed - 1]);
      expect(lines).toContainEqual(expect.stringContaining('run-closed'));
    }
  });
});
