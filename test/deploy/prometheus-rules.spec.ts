import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { parse } from 'yaml';
import { listMetrics } from '../../scripts/reference/metrics.js';
import { sample } from '../docs/samples.fixture.js';
import { describeWith } from '../support/further-programs.js';
import { findPrometheus, promtool } from '../support/prometheus.js';
import { freshFolder } from '../support/services.js';
import { ALERTS, ALERTS_FILE, inProject, read, selectorsIn } from './prometheus-queries.fixture.js';

const CASES_FILE = 'deploy/prometheus/alerts.test.yml';
const LEAK_QUERY = sample('docs/metrics.md', 'muster_leak_audit_findings');
const NAMES = ALERTS.map(({ alert }) => alert);

test('each alert has a case in which it fires, and one in which it stays quiet', () => {
  const cases: any[] = parse(read(CASES_FILE)).tests.flatMap((one: any) => one.alert_rule_test);
  const namesOf = (some: any[]) => [...new Set(some.map(({ alertname }) => alertname))];
  expect(namesOf(cases.filter(({ exp_alerts }) => exp_alerts.length > 0))).toEqual(NAMES);
  expect(namesOf(cases.filter(({ exp_alerts }) => exp_alerts.length === 0))).toEqual(NAMES);
});

test('each alert points to its entry in the runbook, which has no other', () => {
  expect(read('docs/runbook.md').match(/(?<=^### ).*(?=\n\n[^#])/gm)).toEqual(NAMES);
  for (const { alert, annotations } of ALERTS)
    expect(annotations.runbook).toBe(`docs/runbook.md#${alert.toLowerCase()}`);
});

test('no label has the name of one that a target is given', () => {
  const ofTargets = [
    'job',
    'instance',
    'namespace',
    'pod',
    'service',
    'container',
    'endpoint',
    'node',
    'cluster',
  ];
  const labels = listMetrics().flatMap((metric) => Object.keys(metric.labels));
  expect(labels).toContain('muster_namespace');
  expect(labels.filter((label) => ofTargets.includes(label))).toEqual([]);
});

test('the specs see every selector of a query', () => {
  expect(
    selectorsIn('sum by (le) (rate(a_total[5m])) / b{c=~"x-(y|z)"} > 4 unless on (d) absent(up)'),
  ).toEqual(['a_total', 'b{c=~"x-(y)"}', 'b{c=~"x-(z)"}', 'up']);
});

await describeWith('promtool', findPrometheus, (program) => {
  test.for([
    ['check', ALERTS_FILE],
    ['test', CASES_FILE],
  ] as const)('%s rules %s', async ([verb, file]) => {
    expect(await promtool(program, [verb, 'rules', inProject(file)])).toEqual({
      code: 0,
      said: expect.stringContaining('SUCCESS'),
    });
  });

  test("the manual's query gives the latest audit of leaks, though it found less", async () => {
    const series = (name: string, instance: string) =>
      `muster_leak_audit_${name}{instance="${instance}", muster_namespace="shop"}`;
    const input_series = [
      { series: series('findings', 'a'), values: '7' },
      { series: series('timestamp_seconds', 'a'), values: '100' },
      { series: series('findings', 'b'), values: '0' },
      { series: series('timestamp_seconds', 'b'), values: '200' },
    ];
    const promql_expr_test = [
      { expr: LEAK_QUERY, exp_samples: [{ labels: series('findings', 'b'), value: 0 }] },
    ];
    const file = join(await freshFolder(), 'leaks.yml');
    await writeFile(file, JSON.stringify({ tests: [{ interval: '1m', input_series, promql_expr_test }] }));
    expect(await promtool(program, ['test', 'rules', file])).toMatchObject({ code: 0 });
  });
});
