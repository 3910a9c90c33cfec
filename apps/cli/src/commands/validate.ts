import type {
  AgentComparison,
  Showing,
  ValidationProgress,
  ValidationReport,
  ValidationRequest,
} from '#contracts';
import { type Context, printList, withClient } from '../action.js';
import type { Define } from '../commands.js';
import { usageError } from '../errors.js';
import { reasonOption } from '../options/common.js';
import { decimal, duration, wholeNumber } from '../options/parsers.js';
import { findingSpan, formatP } from '../output/audit.js';
import { aside, formatUsage, fromNow, listed, roughly } from '../output/format.js';
import { pad, printTable } from '../output/table.js';
import { dim, green, red, stderr, stdout, yellow } from '../output/terminal.js';

const STYLES = { passed: green, failed: red, skipped: dim, void: yellow };
const FINDINGS_SHOWN = 10;

export const define: Define = (command) =>
  command
    .argument('[workflow]', 'without it, list the latest validations')
    .argument('[cases]', 'a YAML, JSON or .jsonl list of { name, input, expect }, or - for stdin')
    .option('--timeout <duration>', 'how long one case may take (default: 5m)', duration)
    .option(
      '--min-success <share>',
      'how many cases must be right (default: 1)',
      decimal(1, 'a number from 0 to 1'),
    )
    .option('--max-cost-usd <usd>', 'the most that one case may cost', decimal(1e9, 'a number such as 0.25'))
    .option('--max-tokens <n>', 'the most tokens that one case may use', wholeNumber(0, 1e12))
    .option('--against <agent>', 'give the same cases to this agent alone, and compare')
    .addOption(reasonOption())
    .action(withClient(validate));

type Options = Omit<ValidationRequest, 'workflow' | 'cases'>;

async function validate(context: Context<Options>, workflow?: string, path?: string): Promise<void> {
  if (workflow === undefined) return list(context);
  if (path === undefined) throw usageError(`Name a file of cases: muster validate ${workflow} cases.yaml`);
  const { timeout, minSuccess, maxCostUsd, maxTokens, against } = context.options;
  const cases = await (await import('../input/read-cases.js')).readCases(path);
  const report = await context.client.validations.run(
    { workflow, cases, timeout, minSuccess, maxCostUsd, maxTokens, against },
    { onProgress: progressPrinter() },
  );
  context.print(report, printReport);
  if (report.state === 'failed') process.exitCode = 1;
}

const list = (context: Context<object>): Promise<void> =>
  printList(context, {
    page: (query) => context.client.validations.list(query),
    none: 'No workflow has been validated.',
    show: (items) =>
      printTable(items, {
        workflow: ({ workflow }) => workflow,
        state: ({ state }) => STYLES[state](state),
        right: ({ successes, cases }) => `${successes} of ${cases}`,
        when: ({ at }) => fromNow(at),
        by: ({ by }) => by,
        why: ({ failedStage, changed = [] }) => failedStage ?? listed(changed),
      }),
  });

function progressPrinter(): (progress: ValidationProgress) => void {
  let last = '';
  return ({ done, total, waiting }) => {
    const held = waiting.length > 0 ? ` ${waiting.length} wait for a person: see muster reviews.` : '';
    const line = `${done} of ${total} runs have closed.${held}`;
    if (line !== last) stderr.line(dim(line));
    last = line;
  };
}

const describe = ({ successes, usage, meanDurationMs }: Showing, cases: number): string =>
  `${successes} of ${cases} right, ${formatUsage(usage) ?? 'no usage reported'}, ${roughly(meanDurationMs)} a case`;

function printReport(report: ValidationReport): void {
  for (const { stage, state, findings } of report.stages) {
    stdout.line(...pad(stage, 'termination'.length), STYLES[state](state));
    for (const { case: name, run, message, events = [] } of findings.slice(0, FINDINGS_SHOWN))
      stdout.line(
        `  ${name}: ${message}`,
        aside(`run ${run}`, events.length > 0 && `at ${events.slice(0, 8).join(' ')}`),
      );
    if (findings.length > FINDINGS_SHOWN) stdout.line(dim('  There are more. See --json.'));
  }
  stdout.line();
  stdout.line(
    `${report.workflow} `,
    STYLES[report.state](report.state),
    `: ${describe(report, report.cases)}.`,
  );
  if (report.against) printComparison(report.against, report.cases);
}

function printComparison(against: AgentComparison, cases: number): void {
  const { agent, finding, onlyWorkflow, onlyAgent, p, costRatio } = against;
  stdout.line(`${agent} alone: ${describe(against, cases)}.`);
  stdout.line(
    'The workflow against it: ',
    findingSpan(finding),
    costRatio === undefined ? '' : `, at ${Number(costRatio.toPrecision(3))} times the cost`,
    aside(`won ${onlyWorkflow}`, `lost ${onlyAgent}`, `p = ${formatP(p)}`),
  );
}
