import { type Command, InvalidArgumentError, Option } from 'commander';
import { formatLabels, type Labels, parseLabels, RUN_STATES, type RunFilter } from '#contracts';
import { duration, wholeNumber } from './parsers.js';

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

export const labelOption = (purpose: string): Option =>
  new Option('--label <name=value>', `${purpose}; can be repeated`).argParser<Labels>(
    (text, earlier: Labels | undefined) => {
      const labels = parseLabels(earlier ? `${formatLabels(earlier)},${text}` : text);
      if (labels) return labels;
      throw new InvalidArgumentError(
        'It must be like team=billing, with no comma in the value and no name twice.',
      );
    },
  );

export const sampleOption = (): Option =>
  new Option('--limit <n>', 'read this many of the latest closed runs (default: 100)').argParser(
    wholeNumber(1, 1000),
  );
