import { CONTENDERS, type Report, takesPart, WORKLOADS } from './benchmark.js';
import type { Figure } from './figures.js';
import type { Standing } from './targets.js';

export function printList(): string {
  const workloads = WORKLOADS.map((workload) => [
    workload.name,
    CONTENDERS.flatMap((contender) => (takesPart(contender, workload) ? contender.name : [])).join(', '),
    workload.about + (workload.onlyWhenNamed ? ' Only when named.' : ''),
  ]);
  const contenders = CONTENDERS.map(({ name, about }) => [name, about]);
  return [table(['Workload', 'For', 'What'], workloads), table(['Contender', 'Set-up'], contenders)].join(
    '\n\n',
  );
}

export const conditionsOf = ({ machine, versions }: Report): string[] => [
  `${machine.cores} cores (${machine.cpu}), ${machine.memoryGb} GB, ${machine.system}, load ${machine.loadAtStart} at the start.`,
  `${pairs(versions)}.`,
];

/** As Markdown. */
export function printReport(report: Report): string {
  const { plan, figures } = report;
  const sections = [
    ...conditionsOf(report),
    `A warm-up and ${plan.repeats} × ${plan.seconds} s. Each cell is the median (least to most).`,
    table(['Contender', 'Set-up'], Object.entries(report.contenders)),
    ...WORKLOADS.flatMap(({ name, about }) => {
      const own = figures.filter(({ workload }) => workload === name);
      return own.length > 0 ? [`${name}: ${about}`, figureTable(own)] : [];
    }),
    table(['Target', 'Measured', 'Must reach', 'Goal', 'Verdict'], report.targets.map(targetRow)),
    `Outputs checked: ${pairs(report.checkedOutputs) || 'none'}. It took ${Math.round(report.elapsedSeconds)} s.`,
    ...(plan.shrink > 1 ? [`Every count was divided by ${plan.shrink}, so these figures say nothing.`] : []),
    ...(plan.profileDir ? [`Profiling slowed Muster. Its profiles are in ${plan.profileDir}.`] : []),
    ...Object.entries(report.skipped).map(([name, why]) => `SKIPPED ${name}: ${why}`),
    ...Object.entries(report.failed).map(([name, why]) => `FAILED ${name}: ${why}`),
  ];
  return sections.join('\n\n');
}

export function figureTable(figures: Figure[]): string {
  const contenders = [...new Set(figures.map(({ contender }) => contender))];
  const rows = [...new Set(figures.map(({ measure }) => measure))].map((measure) => [
    measure,
    ...contenders.map((contender) => {
      const figure = figures.find((it) => it.measure === measure && it.contender === contender);
      if (!figure) return '';
      const { median, min, max } = figure;
      return min === max ? number(median) : `${number(median)} (${number(min)} to ${number(max)})`;
    }),
  ]);
  return table(['', ...contenders], rows);
}

export function targetRow({ target, value, unit, bound, mustReach, goal, verdict }: Standing): string[] {
  const amount = (it?: number | null): string => (typeof it === 'number' ? number(it) + unit : '');
  return [target, amount(value), `${bound} ${amount(mustReach)}`, amount(goal), verdict];
}

export function table(head: string[], rows: string[][]): string {
  const widths = head.map((_, column) =>
    Math.max(3, ...[head, ...rows].map((row) => row[column]?.length ?? 0)),
  );
  return [head, widths.map((width) => '-'.repeat(width)), ...rows]
    .map((row) => `| ${row.map((cell, column) => cell.padEnd(widths[column] ?? 0)).join(' | ')} |`)
    .join('\n');
}

export const number = (value: number): string => value.toLocaleString('en', { maximumSignificantDigits: 3 });

const pairs = (values: Record<string, string | number>): string =>
  Object.entries(values)
    .map(([name, value]) => `${name} ${value.toLocaleString('en')}`)
    .join(', ');
