import type { LogWarningsFunction } from 'ai';

const MAX_WARNINGS = 100;
const told = new Set<string>();

/** The library would print each of its warnings for every request, as of a setting that a model ignores. */
export const warnOnce: LogWarningsFunction = ({ warnings, model }) => {
  for (const warning of warnings) {
    const message = `${model}: ${warning.type === 'other' ? warning.message : (warning.details ?? `${warning.feature} is not supported.`)}`;
    if (told.has(message) || told.size >= MAX_WARNINGS) continue;
    told.add(message);
    process.emitWarning(message, 'ModelWarning');
  }
};
