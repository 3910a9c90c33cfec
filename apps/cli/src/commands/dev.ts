import { relative } from 'node:path';
import { Option } from 'commander';
import { messageOf } from '#contracts';
import type { Define } from '../commands.js';
import { Lifetime } from '../dev/lifetime.js';
import type { DevOptions, Fleet } from '../dev/start-fleet.js';
import { portOption } from '../options/common.js';
import { listed } from '../output/format.js';
import { printFields } from '../output/table.js';
import { bold, dim, exit, green, stderr, stdout, yellow } from '../output/terminal.js';

export const define: Define = (command) =>
  command
    .argument('[dir]', 'the folder of agent modules and definition files')
    .addOption(portOption(7070))
    .option('--data <dir>', 'where runs are kept; the same folder resumes (default: .muster)')
    .addOption(new Option('--memory', 'start no servers, and keep nothing').conflicts('data'))
    .action((path?: string) => dev(path, command.optsWithGlobals()));

async function dev(path: string | undefined, options: DevOptions): Promise<void> {
  const life = new Lifetime();
  stdout.onClosed = () => undefined;
  // What agents print must not spoil the one line that a program reads.
  if (options.json) process.stdout.write = process.stderr.write.bind(process.stderr);
  try {
    const { startFleet } = await life.unlessSignalled(import('../dev/start-fleet.js'));
    const fleet = await startFleet(life, path, options);
    const { url, token, amqpUrls, redisUrl = null } = fleet;
    if (options.json) stdout.jsonLine({ url, token, amqpUrl: amqpUrls?.join(',') ?? null, redisUrl });
    else greet(fleet);
    await life.signalled;
  } catch (error) {
    if (!life.isSignalled) throw error;
  } finally {
    if (life.isSignalled && !options.json) stderr.line(dim('Stopping…'));
    await life.end((error) => stderr.line(yellow('Something did not stop cleanly: '), messageOf(error)));
  }
  await exit(0);
}

function greet({ url, token, namespace, dataFolder, project }: Fleet): void {
  const { agents = [], workflows = [] } = project ?? {};
  const names = agents.map(({ name }) => name);
  const whyNone = project
    ? 'name a folder of modules that export defineAgent({ … })'
    : 'mend the mistake above, and save';
  stdout.line(green('Muster is ready'), ' at ', bold(url));
  stdout.line();
  printFields({
    '  Console': `${url}/#/sign-in?${new URLSearchParams({ token, namespace }).toString()}`,
    '  Agents': listed(names) ?? `none: ${whyNone}`,
    '  Workflows': listed(workflows),
    '  Data': dataFolder === undefined ? 'in memory' : shortest(dataFolder),
  });
  stdout.line();
  const example = workflows[0] ?? names[0];
  if (example) stdout.line('In another terminal: ', bold(`muster run ${example} --input JSON --wait`));
  stdout.line(dim('Files are reloaded as you save them. Ctrl-C stops everything.'));
}

function shortest(folder: string): string {
  const fromHere = relative('.', folder) || '.';
  return fromHere.startsWith('..') ? folder : fromHere;
}
