import type { Command } from 'commander';
import { didYouMean, quoted } from '#contracts';
import { usageError } from './errors.js';

const STRAY_WORDS = ['commander.excessArguments', 'commander.unknownOption'];

/**
 * Where a command has both an action and subcommands, Commander takes a mistyped subcommand for an argument, and
 * complains of that or of the options after it.
 */
export function suggestSubcommands(command: Command): void {
  const names = command.commands.map((subcommand) => subcommand.name());
  if (names.length === 0 || command.registeredArguments.length > 0) return;
  command.exitOverride((error) => {
    const [typed] = command.args;
    if (!STRAY_WORDS.includes(error.code) || typed === undefined || typed.startsWith('-')) throw error;
    const hint = didYouMean(typed, names) || ` It has: ${names.join(', ')}.`;
    throw usageError(`muster ${command.name()} has no command ${quoted(typed)}.${hint} See --help.`);
  });
}
