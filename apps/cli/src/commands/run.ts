import { Option } from 'commander';
import { didYouMean, PRIORITY, quoted } from '#contracts';
import { everyItem, type MusterClient, type RunView, type StartRequest } from '#sdk';
import { type Context, withClient } from '../action.js';
import type { Define } from '../commands.js';
import { CliError } from '../errors.js';
import { readValue, VALUE_FORMS } from '../input/read-value.js';
import { duration, wholeNumber } from '../options.js';
import { formatFailure, formatUsage, timeTaken } from '../output/format.js';
import { clean, dim, green, stderr, stdout } from '../output/terminal.js';
import { watchRun } from '../output/watch-run.js';

interface Options extends Omit<StartRequest, 'workflow' | 'agent' | 'input'> {
  input?: string;
  wait?: boolean;
  idempotencyKey?: string;
  agent?: boolean;
}

export const define: Define = (command) =>
  command
    .argument('<name>', 'an agent or a workflow')
    .option('--input <value>', `${VALUE_FORMS} (default: null)`)
    .option('--wait', 'show progress, print the output, and exit 0 only if the run completes')
    .option('--ttl <duration>', 'fail the run if it takes longer', duration)
    .option('--delay <duration>', 'start after this long', duration)
    .addOption(new Option('--start-at <time>', 'start at an RFC 3339 time').conflicts('delay'))
    .option('--priority <n>', 'higher goes first (default: 0)', wholeNumber(PRIORITY.min, PRIORITY.max))
    .option('--fairness-key <key>', 'whose run this is; gates take turns across keys')
    .option('--idempotency-key <key>', 'a repeat with this key gives the first run, and starts no other')
    .option('--thread <name>', 'for an agent: a follow-up in this thread, with its history')
    .option('--affinity <key>', 'for an agent: tasks with one key go to the same instance')
    .option('--agent', 'run the agent, where a workflow has the same name')
    .action(withClient(run));

async function run({ client, options, print }: Context<Options>, name: string): Promise<void> {
  const { ttl, delay, startAt, priority, fairnessKey, thread, affinity, idempotencyKey } = options;
  const input = options.input === undefined ? null : await readValue(options.input, '--input');
  const target = options.agent ? { agent: name } : await targetNamed(client, name);
  const request = { ...target, input, ttl, delay, startAt, priority, fairnessKey, thread, affinity };
  const started = await client.start(request, { idempotencyKey });

  if (!options.wait) {
    print(started, ({ id }) => {
      stdout.line(id);
      stderr.line(dim(`To watch it: muster trace ${id} --follow`));
    });
    return;
  }
  const closed = await watchRun(client, started);
  // Set before printing, since a closed pipe ends the process there.
  if (closed.state !== 'completed') process.exitCode = 1;
  print(closed, printOutput);
  if (closed.error) {
    const message = `The run ${closed.id} ${closed.state === 'failed' ? 'failed' : `was ${closed.state}`}`;
    throw new CliError(`run-${closed.state}`, `${message}: ${clean(formatFailure(closed.error))}`);
  }
}

function printOutput(closed: RunView): void {
  if (closed.state !== 'completed') return;
  const usage = formatUsage(closed.usage);
  stderr.line(green('Completed'), ` in ${timeTaken(closed) ?? ''}`, usage ? `, for ${usage}.` : '.');
  stdout.json(closed.output ?? null);
}

async function targetNamed(
  client: MusterClient,
  name: string,
): Promise<Pick<StartRequest, 'workflow' | 'agent'>> {
  const known = new Set<string>();
  for await (const one of everyItem((after) => client.definitions({ after, limit: 1000 }))) {
    if (one.kind === 'Workflow' && one.name === name) return { workflow: name };
    if (one.kind === 'Workflow' || one.kind === 'Agent') known.add(one.name);
  }
  if (known.has(name)) return { agent: name };
  const hint = known.size > 0 ? didYouMean(name, known) : ' None has been applied yet.';
  throw new CliError('not-found', `There is no agent or workflow named ${quoted(name)}.${hint}`);
}
