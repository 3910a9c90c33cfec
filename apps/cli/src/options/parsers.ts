import { InvalidArgumentError } from 'commander';
import { DURATION_HINT, parseDuration } from '#contracts';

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
