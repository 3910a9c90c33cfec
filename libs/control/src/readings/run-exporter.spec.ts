import { FakeClock, seededRandom } from '#clock';
import { DEFAULT_LIMITS, silentLogger } from '#contracts';
import { Sampling, type SpanRecord, spansOf } from '#insight';
import { MemoryFleet } from '#local';
import { Coordinator } from '../coordinator.js';
import { agents, broken, echo } from '../fleet.fixture.js';
import type { ExportSink } from './run-exporter.js';

const DEFINITIONS = `${agents('echo', 'ping', 'pong')}
- { kind: Agent, name: broken, retry: { attempts: 1 }, breaker: false }
- kind: Workflow
  name: rally
  steps:
    play: { crew: { members: [ping, pong], root: ping, maxHops: 500 } }`;

/** A fleet on the twins, whose sink can be taken down. */
async function exportingFleet(maxWaitingExports = DEFAULT_LIMITS.maxWaitingExports) {
  const clock = new FakeClock();
  const seen = { spans: [] as SpanRecord[], dropped: 0, status: 200 };
  const sink: ExportSink<SpanRecord> = {
    name: 'otlp',
    wants: (run) => new Sampling(1).mayExport(run),
    itemsOf: (trace, namespace) => spansOf(trace, { namespace, exchange: '', keyOf: () => '' }, 0),
    async send(spans) {
      if (seen.status !== 200) throw Object.assign(new Error('No.'), { code: seen.status });
      seen.spans.push(...spans);
    },
  };
  const observer = { exportDropped: () => void (seen.dropped += 1) };
  const options = { clock, random: seededRandom(1), observer, limits: { maxWaitingExports }, sinks: [sink] };
  const fleet = new MemoryFleet(options);
  await clock.until(fleet.start());
  const { definitions, runs, readings } = fleet.coordinator.in('default');
  await clock.until(definitions.apply([{ text: DEFINITIONS }]));
  const hit = (to: string) => (count: any, task: any) => (count < 500 ? task.handoff(to, count + 1) : count);
  const handlers = { echo, broken, ping: hit('pong'), pong: hit('ping') };
  fleet.serve(Object.entries(handlers).map(([name, run]) => ({ name, concurrency: 10, run })));
  const finish = async (request: object) => {
    const { run } = await clock.until(runs.start(request));
    return clock.until(runs.wait(run.id, 60_000));
  };
  const exportedRuns = () =>
    seen.spans.flatMap((span) => (span.parentSpanId ? [] : span.attributes['muster.run.id']));
  const owed = async () => (await clock.until(fleet.store.namespace('default').totals())).outbox;
  /** What the first one holds in memory is gone. */
  const replaceCoordinator = async () => {
    await clock.until(fleet.coordinator.stop());
    const shared = { store: fleet.store, bus: fleet.broker.connect(), logger: silentLogger, partitions: 1 };
    new Coordinator({ ...options, ...shared, limits: DEFAULT_LIMITS }).start();
  };
  return { clock, seen, readings, finish, exportedRuns, owed, replaceCoordinator };
}

it('keeps a chain of 500 handoffs whole, across batches', async () => {
  const { clock, seen, readings, finish } = await exportingFleet();
  const { id, output } = await finish({ workflow: 'rally', input: 0 });
  await clock.advance(1000);
  const ids = new Set(seen.spans.map(({ spanId }) => spanId));
  expect([output, ids.size]).toEqual([{ play: 500 }, 2 + 2 * 501]);
  expect(seen.spans.filter(({ parentSpanId }) => !ids.has(parentSpanId!))).toMatchObject([
    { name: 'invoke_workflow rally' },
  ]);
  expect(new Set(seen.spans.map(({ traceId }) => traceId)).size).toBe(1);
  const { items, cut } = await clock.until(readings.explain(id, 'play/hop-500'));
  expect([items.length, cut, items[0]!.depth, items.at(-1)!.path]).toEqual([501, false, 502, 'play/hop-0']);
});

it('holds a bounded number of runs for a sink that is down, and a failed one in spite of them', async () => {
  const { clock, seen, finish, exportedRuns } = await exportingFleet(2);
  seen.status = 503;
  const first = await finish({ agent: 'echo' });
  await clock.advance(1000);
  const waiting = [await finish({ agent: 'echo' }), await finish({ agent: 'echo' })];
  expect((await finish({ agent: 'echo' })).state).toBe('completed');
  const failed = await finish({ agent: 'broken' });
  seen.status = 200;
  await clock.advance(60_000);
  expect(exportedRuns()).toEqual([first, failed, ...waiting].map(({ id }) => id));
  expect(seen.dropped).toBe(1);
});

it('leaves failed runs to the next coordinator, which exports them once', async () => {
  const { clock, seen, finish, exportedRuns, owed, replaceCoordinator } = await exportingFleet();
  seen.status = 503;
  const failed = [await finish({ agent: 'broken' }), await finish({ agent: 'broken' })];
  await replaceCoordinator();
  await clock.advance(70_000);
  seen.status = 200;
  await clock.advance(70_000);
  expect(exportedRuns().sort()).toEqual(failed.map(({ id }) => id).sort());
  expect(await owed()).toBe(0);
});

it('drops no failed run for want of room, but only after a day', async () => {
  const { clock, seen, finish, exportedRuns, owed } = await exportingFleet(1);
  const failThrice = async () => {
    seen.status = 503;
    for (let run = 0; run < 3; run++) await finish({ agent: 'broken' }).then(() => clock.advance(1000));
  };
  await failThrice();
  seen.status = 200;
  await clock.advance(70_000);
  expect([exportedRuns().length, seen.dropped]).toEqual([3, 0]);

  await failThrice();
  await clock.jump(25 * 3_600_000);
  await clock.advance(1000);
  expect([await owed(), seen.dropped]).toEqual([0, 1]);
});

it('lets no batch that is rejected hold up the next', async () => {
  const { clock, seen, finish, exportedRuns } = await exportingFleet();
  seen.status = 400;
  await finish({ agent: 'echo' });
  await clock.advance(1000);
  seen.status = 200;
  const next = await finish({ agent: 'echo' });
  await clock.advance(60_000);
  expect(exportedRuns()).toEqual([next.id]);
});
