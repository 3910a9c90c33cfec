import type { EventView } from './run.js';

/** What a new run takes over from whatever started it. */
export interface TraceContext {
  traceId?: string | undefined;
  /** The span that started it. */
  parentAction?: string | undefined;
  /** Absent means 0. */
  depth?: number | undefined;
  /** The caller records no spans of this trace. */
  unsampled?: true | undefined;
}

/** Where an action stands in its trace. An action is a run or one of its steps, and its id is its span's. */
export interface ActionPlace {
  traceId: string;
  action: string;
  /** The action that led to this one. Null for a run that no traced caller started. */
  parentAction: string | null;
  /** How many actions lead to it, from the trace's first run. */
  depth: number;
}

/** An event, with the place of the action that it is about. */
export type TracedEvent = EventView & ActionPlace;

const TRACEPARENT = /^(?!ff)([\da-f]{2})-(?!0{32})([\da-f]{32})-(?!0{16})([\da-f]{16})-([\da-f]{2})(-|$)/;
const SAMPLED = 1;

/** A malformed `traceparent` is ignored, as W3C Trace Context asks. Only later versions may have more fields. */
export function traceContextIn(traceparent: unknown): TraceContext | undefined {
  const match = typeof traceparent === 'string' ? TRACEPARENT.exec(traceparent) : null;
  if (!match) return undefined;
  const [, version, traceId, parentAction, flags = '', more] = match;
  if (version === '00' && more) return undefined;
  return { traceId, parentAction, unsampled: Number.parseInt(flags, 16) & SAMPLED ? undefined : true };
}
