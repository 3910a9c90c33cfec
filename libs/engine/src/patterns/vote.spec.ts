import fc from 'fast-check';
import { Desk } from '../engine.fixture.js';

const voting = (options: string, agents = 'a, b, c') =>
  Desk.running(
    `steps:\n  v: { vote: { agents: [${agents}], by: decision, ${options} } }\noutput: \${{ steps.v.output }}`,
    'case',
  );
const cast = (desk: Desk, agent: string, decision: unknown) =>
  desk.task(`v/by-${agent}`).complete({ decision, why: agent });

describe('a vote', () => {
  it('records each vote, and the required and the achieved majority', () => {
    const desk = voting('majority: 0.66');
    expect(desk.task('v/by-b').input).toBe('case');
    cast(desk, 'a', 'yes');
    cast(desk, 'b', 'no');
    cast(desk, 'c', 'yes');
    expect(desk.view.output).toEqual({
      decision: 'yes',
      votes: { a: 'yes', b: 'no', c: 'yes' },
      requiredMajority: 0.66,
      achievedMajority: 2 / 3,
    });
    expect(desk.events('vote-cast').map(({ data }) => data.agent)).toEqual(['a', 'b', 'c']);
  });

  it('ends once the outcome is certain, either way, and cancels the rest', () => {
    const [won, lost] = [voting(''), voting('majority: 1')];
    cast(won, 'a', false);
    cast(won, 'c', false);
    cast(lost, 'a', 'yes');
    cast(lost, 'c', 'no');
    expect(won.view.output).toMatchObject({ decision: false });
    expect(lost.view.error?.code).toBe('no-consensus');
    expect([won.openTasks, lost.openTasks]).toEqual([[], []]);
    expect(lost.events('vote-tallied')[0].data).toMatchObject({
      requiredMajority: 1,
      achievedMajority: 1 / 3,
    });
  });

  it('counts a failed, an empty and a silent voter against the majority', () => {
    const desk = voting('majority: 0.5, deadline: 1m', 'a, b, c, d');
    cast(desk, 'a', 'yes');
    desk.task('v/by-b').failForGood();
    desk.task('v/by-c').complete({ toString: 'yes' });
    expect(desk.skip()).toBe(60_000);
    expect(desk.view.error).toMatchObject({
      code: 'no-consensus',
      message: expect.stringContaining('3 gave no vote'),
    });
    expect(desk.events('vote-missed').map(({ data }) => data.code)).toEqual([
      'boom',
      'invalid-output',
      'ttl-expired',
    ]);
  });

  it.each([
    ['blocks', (desk: Desk) => cast(desk, 'c', 'no'), 'vetoed'],
    ['is not passed over when it fails', (desk: Desk) => desk.task('v/by-c').failForGood(), 'no-consensus'],
    ['lets any other vote pass', (desk: Desk) => cast(desk, 'c', 'maybe'), undefined],
  ])('waits for the holder of a veto, which %s', (_, last, code) => {
    const desk = voting('veto: { c: "no" }');
    cast(desk, 'a', 'yes');
    cast(desk, 'b', 'yes');
    expect(desk.view.state).toBe('working');
    last(desk);
    expect([desk.view.state, desk.view.error?.code]).toEqual([code ? 'failed' : 'completed', code]);
  });

  it.each([
    ['majority: 0.5', { error: { code: 'no-consensus', message: expect.stringContaining('tied') } }],
    ['tieBreaker: d', { output: { decision: 'no', achievedMajority: 0.5 } }],
  ])('with %s, sees a tie through', (options, outcome) => {
    const desk = voting(options, 'a, b, c, d');
    for (const agent of 'abcd') cast(desk, agent, agent < 'c' ? 'yes' : 'no');
    expect(desk.view).toMatchObject(outcome);
  });

  it("ends early on a tie-breaker's vote that can at most be tied", () => {
    const desk = voting('tieBreaker: a', 'a, b');
    cast(desk, 'a', 'yes');
    expect(desk.view.output).toMatchObject({ decision: 'yes' });
  });

  it('refuses a voter that is named twice', () => expect(() => voting('', 'a, a, b')).toThrow('one vote'));

  it('gives the outcome of the full count, in whatever order the votes come', () => {
    const ballots = fc.array(fc.constantFrom('x', 'y', 'z', null), { minLength: 4, maxLength: 4 });
    const order = fc.shuffledSubarray([0, 1, 2, 3], { minLength: 4 });
    fc.assert(
      fc.property(ballots, order, fc.constantFrom(0.25, 0.5, 0.51, 0.75, 1), (values, places, majority) => {
        const desk = voting(`majority: ${majority}`, 'a, b, c, d');
        for (const place of places) if (!desk.run.closed) cast(desk, 'abcd'[place]!, values[place]);
        const count = (value: string) => values.filter((one) => one === value).length;
        const [first, second] = ['x', 'y', 'z'].sort((one, other) => count(other) - count(one));
        const isWon = count(first!) / 4 >= majority && count(first!) > count(second!);
        expect(desk.view).toMatchObject(isWon ? { output: { decision: first } } : { state: 'failed' });
      }),
      { seed: 1, numRuns: 100 },
    );
  });

  it.each([
    ['veto: { d: 1 }', '"d" is not one of the voters'],
    ['majority: 0', 'above 0'],
    ['majority: 66', 'from 0 to 1'],
    ['majority: 0.6, tieBreaker: a', 'no tie to break'],
  ])('is refused with %s', (options, message) => expect(() => voting(options)).toThrow(message));
});
