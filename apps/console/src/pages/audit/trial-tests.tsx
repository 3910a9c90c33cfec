import type { AuditedTrial, TestResult, TrialMetric } from '#contracts';
import { TRIAL_METRICS } from '#contracts/route';
import { Badge, count, percent, span, Table, type Tone } from '../../ui/index.js';
import { Interval } from './interval.js';

const FINDINGS: Record<TestResult['finding'], { words: string; tone: Tone }> = {
  better: { words: 'better', tone: 'good' },
  worse: { words: 'worse', tone: 'bad' },
  'no-difference-shown': { words: 'no difference shown', tone: 'plain' },
  'too-little-data': { words: 'too little data', tone: 'warn' },
};

const METRICS = {
  success: { title: 'Success', ends: ['fails more', 'fails less'] },
  cost: { title: 'Cost', ends: ['cheaper', 'dearer'] },
  latency: { title: 'Latency', ends: ['faster', 'slower'] },
} as const;

/** A task can cost a small part of a cent. */
const SMALL_DOLLARS = new Intl.NumberFormat('en', {
  style: 'currency',
  currency: 'USD',
  maximumSignificantDigits: 3,
});

const pValue = (p: number): string => (p < 0.001 ? '< 0.001' : p.toFixed(3));

function amount(metric: TrialMetric, { costUnit }: AuditedTrial, value: number): string {
  if (metric === 'success') return percent(value);
  if (metric === 'latency') return value < 10 ? `${Number(value.toFixed(1))} ms` : span(value);
  return costUnit === 'usd' ? SMALL_DOLLARS.format(value) : `${count(Number(value.toFixed(1)))} tokens`;
}

export function TrialTests({ trial }: { trial: AuditedTrial }) {
  const rows = TRIAL_METRICS.map((metric) => ({ metric, ...trial.tests[metric] }));
  type Row = (typeof rows)[number];
  const signed = (metric: TrialMetric, value: number): string =>
    (value < 0 ? '−' : '+') + amount(metric, trial, Math.abs(value)).replace('%', ' pts');
  const rangeOf = ({ metric, effect }: Row) =>
    effect && `${signed(metric, effect.low)} to ${signed(metric, effect.high)}`;
  const side = (of: 'baseline' | 'candidate') => ({
    title: trial[of],
    isNumber: true,
    cell: ({ metric, effect }: Row) => (effect ? amount(metric, trial, effect[of]) : '–'),
  });
  return (
    <Table
      label={`Tests of trial ${trial.trial}`}
      rows={rows}
      keyOf={({ metric }) => metric}
      empty={null}
      columns={[
        {
          title: 'Test',
          cell: ({ metric, finding }) => (
            <span className="audit-test">
              <strong>{METRICS[metric].title}</strong>
              <Badge tone={FINDINGS[finding].tone}>{FINDINGS[finding].words}</Badge>
            </span>
          ),
        },
        {
          title: '95% interval',
          cell: (row) =>
            row.effect ? (
              <Interval
                effect={row.effect}
                tone={FINDINGS[row.finding].tone}
                ends={METRICS[row.metric].ends}
                margin={row.metric === 'success' ? trial.margin : undefined}
                label={`${METRICS[row.metric].title}: ${rangeOf(row) ?? ''}`}
              />
            ) : (
              <span className="muted">Too few successes that report it</span>
            ),
        },
        {
          title: 'Difference',
          isNumber: true,
          cell: (row) =>
            row.effect ? (
              <span className="audit-lines">
                {signed(row.metric, row.effect.difference)}
                <small>{rangeOf(row)}</small>
              </span>
            ) : (
              '–'
            ),
        },
        side('baseline'),
        side('candidate'),
        {
          title: 'Corrected p',
          isNumber: true,
          cell: ({ effect, p, adjustedP }) =>
            effect ? (
              <span className="audit-lines">
                <strong>{pValue(adjustedP)}</strong>
                <small>uncorrected {pValue(p)}</small>
              </span>
            ) : (
              '–'
            ),
        },
      ]}
    />
  );
}
