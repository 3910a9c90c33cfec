import { Registry } from 'prom-client';
import { BY_AGENT, instrumentsOf, MAX_SERIES_AT_ZERO } from './metrics-instruments.js';

function setUp() {
  const registry = new Registry();
  const samples = async () => (await registry.metrics()).match(/^\w.*/gm) ?? [];
  return { make: instrumentsOf(registry), samples };
}

test('starting at zero keeps what has been counted, and leaves out what has a label of no known values', async () => {
  const { make, samples } = setUp();
  make.counter('sparse_total', { agent: 'named', code: 'as-seen' }, 'Help.');
  make.counter('calls_total', { agent: 'named', end: ['good'] }, 'Help.').inc({ agent: 'a', end: 'good' });
  make.histogram('call_seconds', { agent: 'named' }, 'Help.', [1]).observe({ agent: 'a' }, 2);
  make.beforeScrape(async () => make.startAtZero({ agent: await Promise.resolve(['a', 'b']) }));

  expect((await samples()).filter((sample) => !sample.includes('_bucket'))).toEqual([
    'calls_total{agent="a",end="good"} 1',
    'calls_total{agent="b",end="good"} 0',
    'call_seconds_sum{agent="a"} 2',
    'call_seconds_count{agent="a"} 1',
    'call_seconds_sum{agent="b"} 0',
    'call_seconds_count{agent="b"} 0',
  ]);
});

test('past the limit, a series appears with its first count', async () => {
  const { make, samples } = setUp();
  const calls = make.counter('calls_total', BY_AGENT, 'Help.');
  const agent = Array.from({ length: MAX_SERIES_AT_ZERO + 5 }, (_, index) => `agent-${index}`);
  make.startAtZero({ muster_namespace: ['n'], agent });
  calls.inc({ muster_namespace: 'n', agent: agent.at(-1)! });
  expect(await samples()).toHaveLength(MAX_SERIES_AT_ZERO + 1);
});

test('a gauge that is reset has no value, though it has no labels', async () => {
  const { make, samples } = setUp();
  make.gauge('parked', {}, 'Help.').reset();
  expect(await samples()).toEqual([]);
});

test('scrapes that overlap share one reading', async () => {
  const { make, samples } = setUp();
  const readings = make.counter('readings_total', {}, 'Help.');
  make.beforeScrape(() => readings.inc({}));
  expect((await Promise.all([samples(), samples()])).flat()).toEqual([
    'readings_total 1',
    'readings_total 1',
  ]);
  expect(await samples()).toEqual(['readings_total 2']);
});
