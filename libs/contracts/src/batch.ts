import type { Problem } from './api.js';
import type { RunView } from './run.js';

/** The most items in one call of `POST /v1/runs/batch`. */
export const MAX_BATCH_ITEMS = 1000;

/** A batch of this many bytes is taken whatever the payload limit is. */
export const BATCH_BYTES = 1024 * 1024;

/** One line of the answer to a batch. `index` counts the request's items from 0. */
export type BatchAnswer =
  | { index: number; run: RunView; replayed?: true | undefined }
  | { index: number; problem: Problem; retryAfterMs: number | undefined };
