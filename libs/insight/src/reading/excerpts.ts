import { type Json, Payload } from '#contracts';
import { isHeldOut, type RunEvent } from '#engine';
import type { Trace } from './trace.js';

const MAX_VALUE_BYTES = 64 * 1024;
const MAX_TOTAL_BYTES = 16 * 1024 * 1024;

/** Bounds the values in one reading. A trace stores a payload once, and a reading could repeat it for 10,000 tasks. */
export class Excerpts {
  private bytesLeft = MAX_TOTAL_BYTES;

  /** The field as a viewer may see it, or `{ $omitted: BYTES }`. */
  of(trace: Trace, event: RunEvent | undefined, field: string): Json | undefined {
    if (!event) return undefined;
    const value: unknown = (event.data as Record<string, unknown>)[field];
    const bytes = value instanceof Payload && !isHeldOut(event.node) ? value.bytes : 0;
    if (bytes > Math.min(MAX_VALUE_BYTES, this.bytesLeft)) return { $omitted: bytes };
    this.bytesLeft -= bytes;
    return trace.shown(event, field);
  }
}
