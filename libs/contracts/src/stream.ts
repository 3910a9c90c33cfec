import type { ProgressView } from './run.js';
import type { RunState } from './states.js';

/** The id of the event `closed`. A page that comes back with it has had all, and is told to stay away. */
export const CLOSING_SEQ = 999_999_999;

export interface StreamToken {
  /** Reads one run's progress, and nothing else. */
  token: string;
  /** For `new EventSource(url)`. It holds the token. */
  url: string;
  expiresAt: string;
}

/** What a web page is sent, by the name of the server-sent event. A report has none, and so is a `message`. */
export type StreamEvent =
  | ({ event?: undefined } & ProgressView)
  /** The task at `node` begins again from the top, so what it has reported so far no longer holds. */
  | ({ event: 'restart' } & Omit<ProgressView, 'data'>)
  /** So many reports, up to this `seq`, are no longer kept. */
  | { event: 'gap'; seq: number; missed: number }
  | { event: 'closed'; seq: number; state: RunState };
