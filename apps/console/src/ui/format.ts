import type { Usage } from '#contracts';

const COUNT = new Intl.NumberFormat('en');
const DOLLARS = new Intl.NumberFormat('en', { style: 'currency', currency: 'USD', maximumFractionDigits: 4 });
const CENTS = new Intl.NumberFormat('en', { style: 'currency', currency: 'USD' });
/** To one decimal, or to its first digit where that would make a small share read as none. */
const PERCENT = new Intl.NumberFormat('en', {
  style: 'percent',
  maximumFractionDigits: 1,
  maximumSignificantDigits: 1,
  roundingPriority: 'morePrecision',
});
const UNITS = [
  [86_400_000, 'd'],
  [3_600_000, 'h'],
  [60_000, 'min'],
  [1000, 's'],
] as const;

export const count = (number: number): string => COUNT.format(number);
export const counted = (number: number, one: string, many = `${one}s`): string =>
  `${count(number)} ${number === 1 ? one : many}`;
export const dollars = (amount: number): string => (Math.abs(amount) < 1 ? DOLLARS : CENTS).format(amount);
export const percent = (share: number): string => PERCENT.format(share);

/** In its largest unit, such as `2.5 h`. */
export function span(ms: number): string {
  const [size, unit] = UNITS.find(([each]) => ms >= each) ?? [1, 'ms'];
  return `${Number((ms / size).toFixed(ms / size < 10 && size > 1 ? 1 : 0))} ${unit}`;
}

/** Undefined if nothing was spent. */
export function spending({ inputTokens = 0, outputTokens = 0, costUsd = 0 }: Usage = {}): string | undefined {
  const tokens = inputTokens + outputTokens;
  return (
    [tokens > 0 && counted(tokens, 'token'), costUsd > 0 && dollars(costUsd)].filter(Boolean).join(' · ') ||
    undefined
  );
}
