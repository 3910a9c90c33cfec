import type { RunState } from './states.js';

export type Labels = Record<string, string>;

/** A run must match every part that is given. */
export interface RunQuery {
  workflow?: string | undefined;
  /** It had a task in the run. */
  agent?: string | undefined;
  state?: RunState | undefined;
  /** The code that the run closed with. */
  error?: string | undefined;
  labels?: Labels | undefined;
  /** Created at or after this RFC 3339 time. */
  since?: string | undefined;
  /** Created before this RFC 3339 time. */
  until?: string | undefined;
  /** Whole words, in any order and case, that all stand in the run's masked trace. */
  text?: string | undefined;
}

/** A piece of the text of one event, as its masked view shows it. */
export interface Passage {
  run: string;
  seq: number;
  node: string;
  type: string;
  text: string;
  /** From a search by vector: the cosine, from -1 to 1. */
  similarity?: number;
}

/** What came of checking a trace against its hash chain. */
export interface TraceVerdict {
  run: string;
  /** Whether every copy is. */
  intact: boolean;
  copies: TraceCopy[];
}

export interface TraceCopy {
  home: 'redis' | 'archive';
  /** As stored: the number of entries, and the end of their chain. */
  head: string;
  events: number;
  /** Absent if the copy is intact. */
  fault?: string | undefined;
}

export const MAX_LABELS = 16;
export const MAX_SEARCH_TEXT_LENGTH = 1000;

/** Labels as a query parameter has them: `team=billing,tier=gold`. */
export const formatLabels = (labels: Labels): string =>
  Object.entries(labels)
    .map(([name, value]) => `${name}=${value}`)
    .join(',');

/** Undefined if a part has no `=`, or a name comes twice. */
export function parseLabels(text: string): Labels | undefined {
  const pairs = text.split(',').map((pair) => /^([^=]+)=(.*)$/s.exec(pair) ?? []);
  const labels = Object.fromEntries(pairs.flatMap(([, name, value = '']) => (name ? [[name, value]] : [])));
  return Object.keys(labels).length === pairs.length ? labels : undefined;
}
