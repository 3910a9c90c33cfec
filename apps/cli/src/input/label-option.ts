import { InvalidArgumentError, Option } from 'commander';
import { formatLabels, type Labels, parseLabels } from '#contracts';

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
