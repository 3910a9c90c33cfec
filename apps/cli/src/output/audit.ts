import {
  ALPHA,
  type AuditedRow,
  type AuditedTrial,
  type RouteAudit,
  type TestResult,
  TRIAL_METRICS,
} from '#contracts';
import { aside, count } from './format.js';
import { type Columns, printTable } from './table.js';
import { bold, dim, green, red, type Span, stdout, yellow } from './terminal.js';

type Format = (value: number) => string;

const rounded: Format = (value) => String(Number(value.toPrecision(3)));

export const formatP: Format = (p) => (p > 0 && p < 0.001 ? p.toExponential(1) : rounded(p));

const FORMATS = {
  success: (share) => `${(share * 100).toFixed(1)}%`,
  latency: (ms) => `${rounded(ms)}ms`,
  tokens: (tokens) => `${rounded(tokens)} tokens`,
  usd: (usd) => `${usd < 0 ? '-' : ''}$${rounded(Math.abs(usd))}`,
} satisfies Record<string, Format>;

const STYLES = { better: green, worse: red, 'no-difference-shown': dim, 'too-little-data': yellow };

export const findingSpan = (finding: TestResult['finding']): Span =>
  STYLES[finding](finding.replaceAll('-', ' '));

const signed = (format: Format, value: number): string => (value > 0 ? '+' : '') + format(value);

const TEST_COLUMNS: Columns<TestResult & { format: Format }> = {
  baseline: ({ effect, format }) => effect && format(effect.baseline),
  candidate: ({ effect, format }) => effect && format(effect.candidate),
  difference: ({ effect, format }) => effect && signed(format, effect.difference),
  '95% interval': ({ effect, format }) =>
    effect && `${signed(format, effect.low)} to ${signed(format, effect.high)}`,
  p: ({ effect, p }) => effect && formatP(p),
  adjusted: ({ effect, adjustedP }) => effect && formatP(adjustedP),
  finding: ({ finding }) => findingSpan(finding),
};

const corrected = (tests: number): string =>
  `Holm's correction is across ${count(tests, 'test')}, at ${ALPHA}.`;

export function printRows(rows: AuditedRow[]): void {
  printTable(
    rows.map((row) => ({ ...row, format: FORMATS.success })),
    { route: ({ route }) => route, ...TEST_COLUMNS },
  );
  const significant = rows.filter((row) => row.significant).length;
  const nominal = rows.filter(({ p }) => p <= ALPHA).length;
  stdout.line();
  stdout.line(`${corrected(rows.length)} Significant: ${significant}. Without it, ${nominal} would seem so.`);
}

function printTrial(trial: AuditedTrial): void {
  const { route, baseline, candidate, mode, state, tasks, sampleSize, earlierTrials, promotion } = trial;
  stdout.line(
    bold(`${route}, trial ${trial.trial}`),
    `: ${candidate} against ${baseline}, ${state}`,
    aside(
      mode === 'shadow' && 'in shadow',
      `${tasks.candidate} and ${tasks.baseline} of ${sampleSize} tasks each`,
      tasks.voided > 0 && `${tasks.voided} voided`,
      earlierTrials > 0 && `after ${count(earlierTrials, 'earlier trial')}`,
    ),
  );
  if (state === 'complete') {
    const tests = TRIAL_METRICS.map((metric) => ({
      metric,
      ...trial.tests[metric],
      format: FORMATS[metric === 'cost' ? trial.costUnit : metric],
    }));
    printTable(tests, { test: ({ metric }) => metric, ...TEST_COLUMNS });
  }
  stdout.line(trial.promotable ? green(trial.verdict) : trial.verdict);
  if (promotion) {
    const done = `Promoted by ${promotion.by ?? 'someone'} at ${promotion.at}`;
    stdout.line(
      promotion.overridden ? yellow(`${done}, by override: ${promotion.reason ?? ''}`) : `${done}.`,
    );
  }
  stdout.line();
}

export function printAudit({ items, family: { tests, begun } }: RouteAudit): void {
  items.forEach(printTrial);
  stdout.line(items.length === 0 ? 'No trials.' : corrected(tests));
  if (!begun) return;
  const dropped = count(begun.droppedTrials, 'trial');
  stdout.line(
    yellow(
      `${begun.by ?? 'Someone'} began this family at ${begun.at}, and dropped ${dropped}: ${begun.reason}`,
    ),
  );
}
