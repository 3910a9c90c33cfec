import { InvalidArgumentError } from 'commander';
import { systemClock } from '#clock';
import { DURATION_HINT, formatTime, parseDuration } from '#contracts';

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

export const decimal =
  (max: number, what: string) =>
  (text: string): number => {
    if (/^\d*\.?\d+$/.test(text) && Number(text) <= max) return Number(text);
    throw new InvalidArgumentError(`It must be ${what}.`);
  };

export function dollars(text: string): number {
  if (/^\d*\.?\d+$/.test(text) && Number(text) > 0) return Number(text);
  throw new InvalidArgumentError('It must be a number above 0, such as 2.50.');
}

export function time(text: string): string {
  const agoMs = parseDuration(text);
  if (agoMs !== undefined) return formatTime(systemClock.now() - agoMs);
  if (/^\d{4}-\d\d-\d\d/.test(text)) return text.length === 10 ? `${text}T00:00:00Z` : text;
  throw new InvalidArgumentError(
    'It must be a duration ago (7d), a day in UTC (2030-01-31) or an RFC 3339 time.',
  );
}
