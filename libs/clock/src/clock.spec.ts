import { getEventListeners } from 'node:events';
import { vi } from 'vitest';
import { sleep, systemClock, within } from './clock.js';
import { FakeClock } from './fake-clock.js';

const DAY_MS = 86_400_000;

describe('systemClock', () => {
  beforeEach(() => void vi.useFakeTimers());
  afterEach(() => void vi.useRealTimers());

  it('waits out a delay that is too long for one of the timers of Node', () => {
    const callback = vi.fn();
    systemClock.after(60 * DAY_MS, callback);
    vi.advanceTimersByTime(60 * DAY_MS - 1);
    expect(callback).not.toHaveBeenCalled();
    vi.advanceTimersByTime(1);
    expect(callback).toHaveBeenCalledTimes(1);
  });

  it('cancels such a delay in its later part too', () => {
    const cancel = systemClock.after(60 * DAY_MS, vi.fn());
    vi.advanceTimersByTime(30 * DAY_MS);
    expect(vi.getTimerCount()).toBe(1);
    cancel();
    expect(vi.getTimerCount()).toBe(0);
  });
});

describe('sleep', () => {
  it('ends early when its signal aborts, or has aborted', async () => {
    const clock = new FakeClock(0);
    const stop = new AbortController();
    clock.after(10, () => stop.abort());
    await clock.until(sleep(clock, 1000, stop.signal));
    await clock.until(sleep(clock, 1000, stop.signal));
    expect(clock.now()).toBe(10);
  });

  it('leaves no listener on a signal that outlives it', async () => {
    const clock = new FakeClock();
    const { signal } = new AbortController();
    await clock.until(sleep(clock, 10, signal));
    expect(getEventListeners(signal, 'abort')).toEqual([]);
  });
});

describe('within', () => {
  const late = vi.fn(() => new Error('Late.'));
  beforeEach(() => void late.mockClear());

  it('settles as work that is in time does, and drops its timer', async () => {
    const clock = new FakeClock();
    expect(await within(clock, 100, Promise.resolve(1), late)).toBe(1);
    await expect(within(clock, 100, Promise.reject(new Error('No.')), late)).rejects.toThrow('No.');
    await clock.advance(100);
    expect(late).not.toHaveBeenCalled();
  });

  it('rejects when the time is up', async () => {
    const clock = new FakeClock();
    await expect(clock.until(within(clock, 100, sleep(clock, 101), late))).rejects.toThrow('Late.');
  });
});
