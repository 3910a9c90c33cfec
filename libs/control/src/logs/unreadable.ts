import { type Logger, Refusal } from '#contracts';

export const HASH_MISMATCH = 'Its entries do not match its hash.';

export const unreadable = (log: string, why: string): Refusal =>
  new Refusal('unreadable', `The log ${log} can't be read. ${why}`);

export const isUnreadable = (error: unknown): error is Refusal =>
  error instanceof Refusal && error.code === 'unreadable';

/** For a reading of many runs, which one damaged trace must not fail. */
export const unlessUnreadable = <Result>(
  reading: Promise<Result>,
  logger: Logger,
): Promise<Result | undefined> =>
  reading.catch((error: unknown) => {
    if (!isUnreadable(error)) throw error;
    logger.warn({ reason: error.message }, 'A run was left out of a reading.');
    return undefined;
  });
