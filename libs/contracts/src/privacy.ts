import type { Page } from './api.js';
import type { ReviewView } from './review.js';
import type { EventView, RunView } from './run.js';

/** Stands in a view for what is sensitive. */
export const MASK = '[sensitive]';

/** Stands for what can't be read any more, since its key has been destroyed. */
export const ERASED = '[erased]';

export const MAX_SUBJECT_LENGTH = 256;

export interface RevealRequest {
  /** Required. */
  reason?: string | undefined;
  /** The `next` of an earlier reveal's events. */
  after?: string | undefined;
}

/** A run with nothing masked. */
export interface Revealed {
  run: RunView;
  reviews: ReviewView[];
  events: Page<EventView>;
}

export interface EraseRequest {
  subject: string;
  /** It is recorded, so it must not name the subject. */
  reason?: string | undefined;
}

/** What one erasure did. Repeating it finds nothing. */
export interface Erased {
  runs: number;
  /** Of those runs, how many were still open. */
  canceled: number;
  parkedMessages: number;
}

/** How many data keys each master key wraps, in all namespaces. */
export interface KeysView {
  /** In the order of the setting. The first wraps new keys. */
  items: { id: string; dataKeys: number }[];
  /** Those that are wrapped by a master key which this coordinator doesn't have. */
  unreadable: number;
}
