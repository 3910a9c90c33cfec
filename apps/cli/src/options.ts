import { type Command, InvalidArgumentError, Option } from 'commander';
import { DURATION_HINT, parseDuration, RUN_STATES, type RunFilter } from '#contracts';

export const wholeNumber =
  (min: number, max: number) =>
  (text: string): number => {
    if (/^-?\d+$/.test(text) && Number(text) >= min && Number(text) <= max) return Number(text);
    throw new InvalidArgumentError(`It must be a whole number from ${min} to ${max}.`);
  };

export function duration(text: string): string {
  if (parseDuration(text) === undefined) throw new InvalidArgumentError(`It must be ${DURATION_HINT}.`);
  return text;
}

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

export const addRunFilters = (command: Command, states: readonly string[] = RUN_STATES): Command =>
  command
    .addOption(new Option('--state <state>', 'only runs in this state').choices(states))
    .option('--workflow <name>', 'only runs of this workflow')
    .option('--agent <name>', 'only runs of this one agent')
    .option('--fairness-key <key>', 'only runs with this key')
    .option('--older-than <duration>', 'only runs created at least this long ago', duration);

export function filterIn({ state, workflow, agent, fairnessKey, olderThan }: RunFilter): RunFilter {
  return { state, workflow, agent, fairnessKey, olderThan };
}
