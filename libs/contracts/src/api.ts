import type { Mistake } from './errors.js';

/** What all routes of the HTTP API share. Times are RFC 3339 strings, and durations read like `30s`. */

export interface Page<Item> {
  items: Item[];
  /** Pass it back as `after` for the next page. Null on the last. */
  next: string | null;
}

export interface PageQuery {
  after?: string;
  /** @default 100, at most 1,000 */
  limit?: number;
}

/** An RFC 9457 problem document. */
export interface Problem {
  type: string;
  title: string;
  status: number;
  code: string;
  detail: string;
  errors?: Mistake[];
  stalest?: string[];
  limit?: number;
}
