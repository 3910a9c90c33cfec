import { Option } from 'commander';
import { didYouMean, PRIORITY, quoted } from '#contracts';
import { everyItem, type MusterClient, type StartRequest } from '#sdk';
import { type Context, withClient } from '../action.js';
import type { Define } from '../commands.js';
import { CliError } from '../errors.js';
import { readOptional, VALUE_FORMS } from '../input/read-value.js';
import { duration, wholeNumber } from '../options/parsers.js';
import { labelOption } from '../options/runs.js';
import { dim, stderr, stdout } from '../output/terminal.js';
import { WAIT_HELP, waitForOutput } from '../output/wait-for-output.js';

interface Options extends Omit<StartRequest, 'workflow' | 'agent' | 'input' | 'labels'> {
  label?: StartRequest['labels'];
  input?: string;
  wait?: boolean;
  idempotencyKey?: string;
  agent?: boolean;
}

export const define: Define = (command) =>
  command
    .argument('<name>', 'an agent or a workflow')
    .option('--input <value>', `${VALUE_FORMS} (default: null)`)
    .option('--wait', WAIT_HELP)
    .option('--ttl <duration>', 'fail the run if it takes longer', duration)
    .option('--delay <duration>', 'start after this long', duration)
    .addOption(new Option('--start-at <time>', 'start at an RFC 3339 time').conflicts('delay'))
    .option('--priority <n>', 'higher goes first (default: 0)', wholeNumber(PRIORITY.min, PRIORITY.max))
    .option('--fairness-key <key>', 'whose run this is; gates take turns across keys')
    .addOption(labelOption('to find the run by'))
    .option('--idempotency-key <key>', 'a repeat with this key gives the first run, and starts no other')
    .option('--thread <name>', 'for an agent: a follow-up in this thread, with its history')
    .option('--affinity <key>', 'for an agent: tasks with one key go to the same instance')
    .option('--agent', 'run the agent, where a workflow has the same name')
    .action(withClient(run));

async function run({ client, options, print }: Context<Options>, name: string): Promise<void> {
  const { ttl, delay, startAt, priority, fairnessKey, thread, affinity, idempotencyKey } = options;
  const input = (await readOptional(options.input, '--input')) ?? null;
  const target = options.agent ? { agent: name } : await targetNamed(client, name);
  const request = { ...target, input, ttl, delay, startAt, priority, fairnessKey, thread, affinity };
  const started = await client.start({ ...request, labels: options.label }, { idempotencyKey });

  if (!options.wait) {
    print(started, ({ id }) => {
      stdout.line(id);
      stderr.line(dim(`To watch it: muster trace ${id} --follow`));
    });
    return;
  }
  await waitForOutput({ client, print }, started);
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
  const hint = known.size > 0 ? didYouMean(name, known) : ' None has been applied to this namespace yet.';
  throw new CliError('not-found', `There is no agent or workflow named ${quoted(name)}.${hint}`);
}
