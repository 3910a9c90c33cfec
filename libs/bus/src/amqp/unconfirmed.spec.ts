import { vi } from 'vitest';
import { FakeClock } from '#clock';
import { MAX_UNCONFIRMED_MESSAGES, Unconfirmed } from './unconfirmed.js';

function setUp() {
  const clock = new FakeClock();
  const onStuck = vi.fn();
  return { clock, onStuck, unconfirmed: new Unconfirmed(clock, onStuck), answer: vi.fn() };
}

describe('Unconfirmed', () => {
  it('takes messages up to its limit, and again when one is confirmed', () => {
    const { unconfirmed, answer } = setUp();
    const entries = Array.from({ length: MAX_UNCONFIRMED_MESSAGES }, () => unconfirmed.add(1, answer));
    expect(answer).not.toHaveBeenCalled();
    expect(unconfirmed.add(1, answer)).toBeUndefined();
    expect(answer).toHaveBeenLastCalledWith(expect.objectContaining({ code: 'unavailable' }));

    unconfirmed.settle(entries[7]!);
    expect(unconfirmed.add(1, answer)).toBeDefined();
  });

  it('times each message from its own start, and answers once', async () => {
    const { clock, unconfirmed, answer } = setUp();
    const first = unconfirmed.add(1, answer)!;
    await clock.advance(2000);
    const later = vi.fn();
    unconfirmed.add(1, later);
    await clock.advance(2000);
    unconfirmed.settle(first);
    expect(answer.mock.calls).toEqual([[expect.objectContaining({ code: 'unavailable' })]]);
    expect(later).not.toHaveBeenCalled();
  });

  it("doesn't take an alarm for a stuck connection", async () => {
    const { clock, unconfirmed, answer, onStuck } = setUp();
    unconfirmed.add(1, answer);
    unconfirmed.pause('An alarm.');
    expect(answer).toHaveBeenCalledWith(expect.objectContaining({ message: 'An alarm.' }));
    await clock.advance(600_000);
    unconfirmed.resume();
    await clock.advance(19_000);
    expect(onStuck).not.toHaveBeenCalled();
    await clock.advance(1000);
    expect(onStuck).toHaveBeenCalled();
  });

  it('keeps no timer going while idle', async () => {
    const { clock, unconfirmed, answer } = setUp();
    const after = vi.spyOn(clock, 'after');
    for (let n = 0; n < 100; n++) unconfirmed.settle(unconfirmed.add(1, answer)!);
    await clock.advance(60_000);
    expect(after).toHaveBeenCalledTimes(1);
  });
});
