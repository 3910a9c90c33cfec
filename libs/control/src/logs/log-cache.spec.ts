import { formatStamp } from '#clock';
import { Payload } from '#contracts';
import { LoadedLog } from './loaded-log.js';
import { LogCache } from './log-cache.js';

/** Only its size matters here. */
function grow(log: LoadedLog, bytes: number): LoadedLog {
  Object.assign(log, { machine: { evolve: () => undefined, effects: () => [] } });
  const data = { body: Payload.of('x'.repeat(bytes)) };
  log.append([
    { type: 'any', data, seq: log.seq + 1, hlc: formatStamp(1, 0, 'w'), at: 1, node: '', cause: 0 },
  ]);
  return log;
}

const logs = (count: number) =>
  Array.from({ length: count }, (_, n) => grow(new LoadedLog(String(n).padStart(24, '0')), 1));

test('tiny logs count for what they take in memory, and not for their stored bytes', () => {
  const [cache, all] = [new LogCache(100_000), logs(100)];
  for (const log of all) cache.set('n', log);
  expect(all.filter(({ id }) => cache.get('n', id)).length).toBeLessThan(40);
  expect(cache.get('n', all[99]!.id)).toBe(all[99]);
});

test('a log that grows pushes others out', () => {
  const [cache, all] = [new LogCache(100_000), logs(20)];
  for (const log of all) cache.set('n', log);
  expect(all.every(({ id }) => cache.get('n', id))).toBe(true);
  cache.set('n', grow(all[19]!, 15_000));
  expect([cache.get('n', all[0]!.id), cache.get('n', all[19]!.id)]).toEqual([undefined, all[19]]);
});

test('runs that only wait take a small share, and push out no run with a task in flight', () => {
  const cache = new LogCache(1_000_000);
  const run = (id: number, tasksInFlight: number) =>
    Object.defineProperty(grow(new LoadedLog(String(id).padStart(24, '0')), 1), 'run', {
      value: { tasksInFlight },
    });
  const [busy, waiting] = [run(1000, 1), Array.from({ length: 1000 }, (_, id) => run(id, 0))];
  for (const log of [busy, ...waiting]) cache.set('n', log);
  expect(cache.get('n', busy.id)).toBe(busy);
  expect(waiting.filter(({ id }) => cache.get('n', id)).length).toBeLessThan(20);
});
