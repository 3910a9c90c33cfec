import { stampAfter } from '#clock';
import type { Effect, Payload } from '#contracts';
import type { Context } from '../machine.js';
import type { DataOf, RunEvent, RunFact } from './events.js';
import { evolveRun } from './evolve.js';
import { type Run, scratchCopy } from './run.js';

/** Roughly what an event takes when stored, its payloads aside. */
const EVENT_BYTES = 100;

/** Records the events of one decision, and applies each at once to a scratch copy of the run. */
export class Recorder {
  readonly run: Run;
  readonly events: RunEvent[] = [];
  readonly effects: Effect[] = [];
  unhalted: string[] | undefined;
  /** The event that the next ones follow from. */
  cause = 0;
  private addedBytes = 0;

  /** @param earlier Events of the same decision that the run already holds. */
  constructor(
    original: Run,
    readonly context: Context,
    earlier: RunEvent[] = [],
  ) {
    this.run = scratchCopy(original);
    this.events.push(...earlier);
    this.cause = earlier.at(-1)?.seq ?? 0;
  }

  /** What the next event will be given. */
  get next(): Pick<RunEvent, 'seq' | 'hlc'> {
    return { seq: this.run.seq + 1, hlc: stampAfter(this.context.hlc, this.events.length) };
  }

  /** About what the trace will hold after this decision. */
  get traceBytes(): number {
    return this.context.logBytes + this.addedBytes;
  }

  /** Records an event, which becomes the cause of those that follow. */
  record<Type extends RunFact['type']>(type: Type, node: string, data: DataOf<Type>): void {
    const { seq, hlc } = this.next;
    const { now: at, actor } = this.context;
    const event = { type, data, seq, hlc, at, node, cause: this.cause, actor } as RunEvent;
    evolveRun(this.run, event);
    this.events.push(event);
    this.addedBytes += EVENT_BYTES;
    this.cause = seq;
  }

  /** Counts a new payload against the trace's size. */
  admit(payload: Payload): Payload {
    this.addedBytes += payload.bytes;
    return payload;
  }
}
