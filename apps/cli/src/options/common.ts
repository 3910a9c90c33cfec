import { type Command, Option } from 'commander';
import { wholeNumber } from './parsers.js';

export const portOption = (byDefault: number): Option =>
  new Option('--port <n>', `0 picks a free one (default: MUSTER_PORT, or ${byDefault})`).argParser(
    wholeNumber(0, 65_535),
  );

/** For a command whose route takes no reason of its own. `withClient` sends it. */
export const reasonOption = (): Option => new Option('--reason <text>', 'why, for the record of actions');

export const addPaging = (command: Command): Command =>
  command
    .option('--limit <n>', 'list at most this many', wholeNumber(1, 100_000), 50)
    .option('--after <cursor>', 'go on from where an earlier list ended');
