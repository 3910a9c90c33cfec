import type { Command } from 'commander';
import type { FreezeScope } from '#contracts';
import { usageError } from '../errors.js';

export interface TargetOptions {
  agent?: string;
  all?: boolean;
  reason: string;
}

export const addTarget = (command: Command): Command =>
  command
    .argument('[run]', "a run's id: the run, with its child runs")
    .option('--agent <name>', 'this agent, in every run')
    .option('--all', 'the whole namespace')
    .requiredOption('--reason <text>', 'why; kept in the record');

export function targetIn(
  run: string | undefined,
  { agent, all }: TargetOptions,
): { scope: FreezeScope; target: string } {
  if ([run, agent, all].filter((given) => given !== undefined).length !== 1)
    throw usageError("Give exactly one of a run's id, --agent NAME and --all.");
  return { scope: all ? 'namespace' : agent === undefined ? 'run' : 'agent', target: run ?? agent ?? '' };
}
