import { systemClock as clock, systemRandom as random } from '#clock';
import { DEFAULT_NAMESPACE, instanceCount, parseDuration } from '#contracts';
import { type Context, withClient } from '../action.js';
import { findBroker } from '../broker/find-broker.js';
import type { Define } from '../commands.js';
import type { Check } from '../conform/checks.js';
import { Examination } from '../conform/examination.js';
import { StandIn } from '../conform/stand-in.js';
import { locate } from '../connect.js';
import { CliError, usageError } from '../errors.js';
import { readValue, VALUE_FORMS } from '../input/read-value.js';
import { duration } from '../options/parsers.js';
import { dim, green, red, stderr, stdout, yellow } from '../output/terminal.js';

interface Options {
  input?: string;
  lease: string;
  timeout: string;
  patience: string;
  handshake: boolean;
}

const SPAN_MS = { min: 100, max: 3_600_000 };
const STYLES = { ok: green, skip: yellow, fail: red };

export const define: Define = (command) =>
  command
    .argument('<agent>', 'one whose consumer is running. Its handler is called once or twice')
    .option('--input <value>', `${VALUE_FORMS} (default: null)`)
    .option('--lease <duration>', 'of each task', duration, '3s')
    .option('--timeout <duration>', 'for a task to be taken, and for its work', duration, '1m')
    .option('--patience <duration>', 'for a reply to be sent again', duration, '15s')
    .option('--no-handshake', 'for an agent with `handshake: false`')
    .action(withClient(conform));

async function conform({ client, options, print }: Context<Options>, agent: string): Promise<void> {
  const terms = {
    input: options.input === undefined ? null : await readValue(options.input, '--input'),
    leaseMs: spanMs(options, 'lease'),
    timeoutMs: spanMs(options, 'timeout'),
    patienceMs: spanMs(options, 'patience'),
    hasHandshake: options.handshake,
  };
  const { broker, frozen, queue, instances, identity } = await client.agent(agent);
  if (!broker)
    throw new CliError('no-broker', 'This fleet runs in memory, and has no broker to consume from.');
  if (frozen) throw new CliError('frozen', `${agent} is frozen, so it may be given no task.`);
  if (queue && instanceCount({ queue, instances }) === 0)
    throw new CliError('no-consumer', `Nothing consumes ${broker.queue}. Start the agent first.`);

  const { namespace = DEFAULT_NAMESPACE } = await locate(options);
  const { amqpUrls, tlsCaFile } = await findBroker(options, "Set MUSTER_AMQP_URL to the agent's broker.");
  const connect = StandIn.open.bind(StandIn, { namespace, amqpUrls, tlsCaFile, agent });
  if (!options.json) stderr.line(dim(`Sending ${agent} a few tasks that belong to no run`));
  const items = await new Examination({ ...terms, agent, identity, connect, clock, random }).run();
  const passed = items.every(({ status }) => status !== 'fail');
  print({ agent, passed, items }, () => items.forEach(printCheck));
  if (!passed) process.exitCode = 1;
}

function spanMs(options: Options, name: 'lease' | 'timeout' | 'patience'): number {
  const ms = parseDuration(options[name]) ?? 0;
  if (ms < SPAN_MS.min || ms > SPAN_MS.max) throw usageError(`--${name} must be from 100ms to 1h.`);
  return ms;
}

function printCheck({ check, status, found, remedy }: Check): void {
  stdout.line(STYLES[status](status.padEnd(6)), check.padEnd(17), found);
  if (remedy) stdout.line(' '.repeat(23), remedy);
}
