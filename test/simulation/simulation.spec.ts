import { type Theme, themeOf } from './scenario/team.js';
import { describeFailure, simulate } from './simulate.js';
import { Tally } from './tally.js';

/** Any change to Muster shifts every seed's draws, so past the first it runs those that may meet what is still missing. */
const SEEDS = { first: 27, last: 2000 };

const LIKELIEST: [missing: RegExp, theme: Theme | undefined][] = [
  [/^(fault|agent): /, undefined],
  [/freez|frozen|takeover|believer|drift|reload|rewind|result (held|kept|supplied)/, undefined],
  [/vote/, 'vote'],
  [/verif|rework/, 'verify'],
  [/crew|member|control|handoff/, 'crew'],
  [/cycle|planner/, 'cycle'],
  [/delegator|subtask|consultation|wait for|suspend|interrupted/, 'delegation'],
  [/thread|lane/, 'threads'],
  [/correspondent|call|request|topic/, 'mail'],
  [/quoter|contract|superseded|expired|critical|route|shadow|observed|seam/, 'contracts'],
  [/^step: /, undefined],
];

function mayMeet(seed: number, missing: string): boolean {
  const likeliest = LIKELIEST.find(([pattern]) => pattern.test(missing));
  return likeliest ? likeliest[1] === themeOf(seed) : themeOf(seed) !== undefined;
}

describe('the simulator', () => {
  it('keeps every promise, while every fault, misdeed, kind of step and ending of a pattern occurs', async () => {
    const tally = new Tally();
    const failures = [];
    for (let seed = 1; seed <= SEEDS.last; seed++) {
      if (seed > SEEDS.first && !tally.missing().some((missing) => mayMeet(seed, missing))) continue;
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
