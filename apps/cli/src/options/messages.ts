import type { Command } from 'commander';
import type { Json } from '#contracts';
import { readOptional, VALUE_FORMS } from '../input/read-value.js';
import { wholeNumber } from './parsers.js';

export interface MessageOptions {
  body?: string;
  idempotencyKey?: string;
}

export const addMessageOptions = (command: Command): Command =>
  command
    .option('--body <value>', `${VALUE_FORMS} (default: null)`)
    .option('--idempotency-key <key>', 'a repeat with this key sends nothing more');

export const bodyIn = async ({ body }: MessageOptions): Promise<Json> =>
  (await readOptional(body, '--body')) ?? null;

export const addThrough = (command: Command): Command =>
  command.requiredOption(
    '--through <seq>',
    'the last message that counts as read',
    wholeNumber(1, Number.MAX_SAFE_INTEGER),
  );
