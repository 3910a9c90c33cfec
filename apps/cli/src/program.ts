import { Command, CommanderError } from 'commander';
import { VERSION } from '#service/package';
import { COMMANDS } from './commands.js';
import { reportError } from './errors.js';
import { exit, stdout } from './output/terminal.js';

export interface GlobalOptions {
  json?: boolean;
  url?: string;
  token?: string;
  namespace?: string;
}

const FIRST_STEPS = `
To begin:
  muster dev agents/
  muster run NAME --input '{"text":"hello"}' --wait`;

export async function runProgram(args: string[]): Promise<void> {
  stdout.onClosed = () => process.exit();
  try {
    const program = await createProgram(args);
    await program.parseAsync(args.length > 0 ? args : ['--help'], { from: 'user' });
  } catch (error) {
    const hasPrintedHelp = error instanceof CommanderError && /\.(help|version)/.test(error.code);
    await exit(hasPrintedHelp ? error.exitCode : reportError(error, args.includes('--json')));
  }
}

export async function createProgram(args: string[]): Promise<Command> {
  const program = new Command('muster')
    .description('A coordination bus for fleets of AI agents.')
    .option('--json', 'print JSON')
    .option('--url <url>', 'the coordinator (default: MUSTER_URL, or the local muster dev)')
    .option('--token <token>', "its token (default: MUSTER_TOKEN, or the local muster dev's)")
    .option('--namespace <name>', 'the namespace (default: MUSTER_NAMESPACE, or "default")')
    .version(VERSION)
    .helpCommand(true)
    .addHelpText('after', FIRST_STEPS)
    .configureHelp({ showGlobalOptions: true })
    .configureOutput({ outputError: () => undefined })
    .exitOverride();
  for (const [heading, entries] of Object.entries(COMMANDS)) {
    for (const [name, summary, load] of entries) {
      const command = program.command(name).description(summary).helpGroup(heading);
      if (!args.includes(name)) continue;
      (await load()).define(command);
      (await import('./subcommands.js')).suggestSubcommands(command);
    }
  }
  return program;
}
