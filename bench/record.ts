// Keeps the figures in docs/performance.md current. Each stands between `<!-- NAME -->` and `<!-- /NAME -->`.
import { type Report, WORKLOADS } from './benchmark.js';
import { findFigure } from './figures.js';
import { conditionsOf, figureTable, number, table, targetRow } from './print.js';

const WANTED_STEPS_PER_SECOND = 100_000;
/** Of one core. A coordinator and a Redis each do their work on one thread, and need room for bursts. */
const LOAD_PER_PROCESS = 0.6;

/** The page, with what this report measured in place of the earlier figures. The others stay. */
export function withFigures(page: string, report: Report): string {
  const blocks = new Map<string, string>();
  for (const { name } of WORKLOADS) {
    const own = report.figures.filter(({ workload }) => workload === name);
    const runs = `${report.plan.repeats} repeats of ${report.plan.seconds} s`;
    if (own.length > 0) blocks.set(name, `${figureTable(own)}${name === 'soak' ? '' : `\n\n${runs}.`}`);
  }
  const sizing = sizingOf(report);
  // A later run of one workload, such as the soak, knows nothing of the peers' versions.
  if (sizing) blocks.set('sizing', sizing).set('conditions', conditionsOf(report).join(' '));

  const rows = report.targets.filter(({ value }) => value !== null).map(targetRow);
  return page
    .replace(/<!-- (\w+) -->[^]*?<!-- \/\1 -->/g, (old, name: string) =>
      blocks.has(name) ? `<!-- ${name} -->\n\n${blocks.get(name) ?? ''}\n\n<!-- /${name} -->` : old,
    )
    .replace(/^\| ([^|]+?) +\|.*$/gm, (old, first: string) => {
      const row = rows.find(([target]) => target === first);
      return row ? `| ${row.join(' | ')} |` : old;
    });
}

function sizingOf({ figures }: Report): string | undefined {
  const perStep = (what: string): number =>
    findFigure(figures, 'chains', 'muster', `${what} per step`)?.median ?? NaN;
  if (Number.isNaN(perStep('coordinator CPU µs'))) return undefined;
  const millions = (what: string): number => (perStep(what) * WANTED_STEPS_PER_SECOND) / 1e6;
  const cpu = (part: string, processes?: string): string[] => {
    const cores = millions(`${part} CPU µs`);
    const spread = processes ? `, in ${Math.ceil(cores / LOAD_PER_PROCESS)} ${processes}` : '';
    return [`CPU, ${part}`, `${number(perStep(`${part} CPU µs`))} µs`, `${number(cores)} cores${spread}`];
  };
  const flow = (what: string, unit: string, totalUnit: string): string[] => [
    what,
    number(perStep(what)) + unit,
    `${number(millions(what))} ${totalUnit} a second`,
  ];
  return table(
    ['', 'One step', `${number(WANTED_STEPS_PER_SECOND)} steps a second`],
    [
      cpu('coordinator', 'replicas'),
      cpu('Redis', 'shards'),
      cpu('RabbitMQ'),
      cpu('gateway'),
      flow('Redis commands', '', 'million'),
      flow('Redis bytes in', ' B', 'MB'),
      flow('Redis bytes to disk', ' B', 'MB'),
    ],
  );
}
