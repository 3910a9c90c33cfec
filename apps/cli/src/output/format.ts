import { systemClock } from '#clock';
import { type Failure, formatDuration, type Grant, type RunSummary, type Usage } from '#contracts';
import { cyan, dim, green, red, safeJson, type Span, yellow } from './terminal.js';

const STATE_STYLES: Record<string, (text: string) => Span> = {
  completed: green,
  failed: red,
  rejected: red,
  canceled: yellow,
  'input-required': yellow,
  'auth-required': yellow,
  working: cyan,
  submitted: cyan,
};

export const stateSpan = (state: string): Span => (STATE_STYLES[state] ?? dim)(state);

export const count = (number: number, noun: string): string =>
  `${number.toLocaleString('en')} ${noun}${number === 1 ? '' : 's'}`;

/** To one decimal, or to its first digit where that would make a small share read as none. */
export const percent = (share: number): string =>
  share.toLocaleString('en', {
    style: 'percent',
    maximumFractionDigits: 1,
    maximumSignificantDigits: 1,
    roundingPriority: 'morePrecision',
  });

/** As exact as a reader cares for: `12ms`, `1.24s`, `3m20s`, `2d4h`. */
export function roughly(durationMs: number): string {
  if (durationMs < 1000) return `${Math.max(0, Math.round(durationMs))}ms`;
  if (durationMs < 60_000) return `${Number((durationMs / 1000).toPrecision(3))}s`;
  const unitMs = durationMs < 3_600_000 ? 1000 : durationMs < 86_400_000 ? 60_000 : 3_600_000;
  return formatDuration(Math.round(durationMs / unitMs) * unitMs);
}

/** `3m20s ago` or `in 2h`. */
export function fromNow(time: string): string {
  const aheadMs = Date.parse(time) - systemClock.now();
  const span = roughly(Math.round(Math.abs(aheadMs) / 1000) * 1000);
  return Math.abs(aheadMs) < 1000 ? 'just now' : aheadMs > 0 ? `in ${span}` : `${span} ago`;
}

export const timeTaken = ({ createdAt, closedAt }: RunSummary): string | undefined =>
  closedAt && roughly(Date.parse(closedAt) - Date.parse(createdAt));

export const nameOf = (run: RunSummary): string => run.workflow ?? run.agent ?? '';

export function formatBytes(bytes: number): string {
  const power = Math.min(3, Math.floor(Math.log2(bytes || 1) / 10));
  return `${Number((bytes / 1024 ** power).toFixed(1))} ${['B', 'KiB', 'MiB', 'GiB'][power] ?? ''}`;
}

export const formatFailure = ({ code, message }: Failure): string => `${code}: ${message}`;

/** Undefined if nothing was used. */
export function formatUsage({ inputTokens = 0, outputTokens = 0, costUsd = 0 }: Usage = {}):
  | string
  | undefined {
  const tokens = inputTokens + outputTokens;
  const parts = [tokens > 0 && count(tokens, 'token'), costUsd > 0 && `$${Number(costUsd.toFixed(6))}`];
  return parts.filter(Boolean).join(', ') || undefined;
}

/** A budget too. Undefined if it names nothing. */
export function formatGrant({ rounds, tokens, costUsd }: Grant = {}): string | undefined {
  const amounts = [rounds && count(rounds, 'round'), formatUsage({ inputTokens: tokens, costUsd })];
  return amounts.filter(Boolean).join(', ') || undefined;
}

/** Those of the remarks that there are, in brackets. */
export function aside(...remarks: (string | false | undefined)[]): Span {
  const text = remarks.filter(Boolean).join(', ');
  return text === '' ? '' : dim(` (${text})`);
}

/** A value on one short line. */
export function glimpse(value: unknown, maxLength = 100): string {
  const text = typeof value === 'string' ? value : safeJson(value);
  return text.length > maxLength ? `${text.slice(0, maxLength - 1)}…` : text;
}

export const listed = (names: readonly string[]): string | undefined => names.join(', ') || undefined;
