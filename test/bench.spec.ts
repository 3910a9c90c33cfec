import { readFileSync } from 'node:fs';
import { runBenchmark, WORKLOADS } from '../bench/benchmark.js';
import { CheckedRuns } from '../bench/checked-runs.js';
import { figuresOf, findFigure, MEASURES, percentile } from '../bench/figures.js';
import { printReport } from '../bench/print.js';
import { withFigures } from '../bench/record.js';
import { Site } from '../bench/site.js';
import { standings } from '../bench/targets.js';
import { step } from '../bench/work.js';
import { freshFolder } from './support/services.js';

it('runs chains through Muster and the bare protocol, and checks their outputs', async () => {
  const site = await Site.start(await freshFolder());
  const contenders = ['muster', 'bare'];
  const plan = { workloads: ['chains'], contenders, repeats: 2, seconds: 0.1, shrink: 50, say: () => {} };
  const report = await runBenchmark(site, plan).finally(() => site.stop());

  expect([report.failed, report.skipped]).toEqual([{}, {}]);
  for (const name of contenders) {
    // Ten runs are open, in the warm-up and in each repeat.
    expect(report.checkedOutputs[name]).toBeGreaterThanOrEqual(30);
    expect(findFigure(report.figures, 'chains', name, MEASURES.throughput)?.samples).toHaveLength(2);
  }
  expect(report.targets.filter(({ value }) => value !== null)).toEqual([]);
  const measured = standings(report.figures)
    .filter(({ value }) => value !== null)
    .map(({ target }) => target);
  expect(measured).toEqual(['Chain throughput against the bare protocol']);
  expect(printReport(report)).toMatch(/Outputs checked: muster [\d,]+, bare [\d,]+\./);

  const page = readFileSync(new URL('../docs/performance.md', import.meta.url), 'utf8');
  const recorded = withFigures(page, { ...report, targets: standings(report.figures) });
  const block = (text: string, name: string) => text.split(`<!-- ${name} -->`)[1]?.split('<!--')[0];
  const row = (text: string, { target }: { target: string }) => text.split(`| ${target} `)[1]?.split('\n')[0];
  const changed = WORKLOADS.filter(({ name }) => (block(page, name) ?? 'missing') !== block(recorded, name));
  expect(changed.map(({ name }) => name)).toEqual(['chains']);
  expect(block(recorded, 'chains')).toContain('2 repeats of 0.1 s');
  expect(
    report.targets
      .filter((it) => (row(page, it) ?? 'missing') !== row(recorded, it))
      .map(({ target }) => target),
  ).toEqual(measured);
}, 180_000);

describe('the check of outputs', () => {
  const through = (steps: number, input: any): any => (steps === 0 ? input : through(steps - 1, step(input)));

  it.each([
    ['a step too few', (input: any) => through(4, input)],
    ["another run's output", (input: any) => ({ ...through(5, input), id: 0 })],
    ['text that was not changed', (input: any) => ({ ...input, hops: 5 })],
    ['no output', () => null],
  ])('refuses a chain with %s', async (_, chain) => {
    const runs = new CheckedRuns({ chain } as any);
    await expect(runs.chain()).rejects.toThrow('Expected the output');
    expect(runs.checkedOutputs).toBe(0);
  });

  it.each([
    ['out of order', (items: any[]) => items.map(step).reverse()],
    ['one short', (items: any[]) => items.map(step).slice(0, -1)],
  ])('refuses a fan-out whose outputs are %s', async (_, outputs) => {
    const runs = new CheckedRuns({ fanOut: (_kind: string, items: any[]) => outputs(items) } as any);
    await expect(runs.fanOut(3)).rejects.toThrow('Expected');
  });
});

it('takes percentiles between the nearest ranks', () => {
  expect([0, 50, 100].map((percent) => percentile([30, 4, 10, 20], percent))).toEqual([4, 15, 30]);
});

it('judges each target in its own direction', () => {
  const figure = (workload: string, contender: string, measure: string, value: number) =>
    figuresOf(workload, contender, [{ [measure]: value }]);
  const verdicts = standings([
    ...figure('chains', 'muster', MEASURES.throughput, 300),
    ...figure('chains', 'bullmq', MEASURES.throughput, 200),
    ...figure('chains', 'bare', MEASURES.throughput, 700),
    ...figure('latency', 'muster', MEASURES.idleLatency, 9),
    ...figure('latency', 'bare', MEASURES.idleLatency, 5),
  ]).map(({ verdict }) => verdict);
  expect(verdicts.slice(0, 4)).toEqual(['goal met', 'missed', 'reached', 'not measured']);
});
