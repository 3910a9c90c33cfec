import { isDeepStrictEqual } from 'node:util';
import { seededRandom } from '#clock';
import { type Effect, messageOf } from '#contracts';
import { KeyRing, LogCodec } from '#control';
import { eventView, holdingsOf, type RunEvent, type RunLog, runMachine, runView, taskViews } from '#engine';
import type { Scenario } from '../scenario/scenario.js';
import type { World } from '../world.js';
import type { Check } from './ledger.js';
import type { Trace } from './trace.js';

/** A trace as it would be stored if its run were private, folded once as it is and once without its key. */
interface Twin {
  writer: LogCodec;
  reader: LogCodec;
  whole: RunLog;
  erased: RunLog;
}

/** Folding a trace twice more is dear, so it is done for a quarter of them. */
const SAMPLED = /[0-3]$/;

/** Promise 7 outlasts erasure: without its key a trace still gives the run's structure, and can still be shown. */
export class ErasureCheck implements Check {
  private readonly keys = new KeyRing([Buffer.alloc(32)], seededRandom(1));
  private readonly twins = new WeakMap<Trace, Twin>();
  private readonly marks: Record<string, string[]>;

  constructor(
    private readonly world: World,
    { agents }: Scenario,
  ) {
    this.marks = Object.fromEntries(agents.map(({ name }) => [name, ['input.a.*', 'output.b']]));
  }

  event(trace: Trace, event: RunEvent): void {
    if (!SAMPLED.test(trace.id)) return;
    const flaw = `Event ${event.seq} of ${trace.id}, ${event.type}, read without its key,`;
    try {
      if (!this.foldsAlike(this.twinOf(trace), madePrivate(event, this.marks)))
        this.world.fail(7, `${flaw} means something else.`);
    } catch (error) {
      this.world.fail(7, `${flaw} throws: ${messageOf(error)}`);
    }
  }

  private foldsAlike({ writer, reader, whole, erased }: Twin, event: RunEvent): boolean {
    const [outline] = writer.encode([event]).flatMap((entry) => reader.decode(entry)) as [RunEvent];
    return isDeepStrictEqual(fold(whole, event), fold(erased, outline));
  }

  private twinOf(trace: Trace): Twin {
    const { id } = trace;
    const twin = this.twins.get(trace) ?? {
      writer: new LogCodec(id, this.keys),
      reader: new LogCodec(id),
      whole: runMachine.empty(id),
      erased: runMachine.empty(id),
    };
    this.twins.set(trace, twin);
    return twin;
  }
}

const madePrivate = (event: RunEvent, marks: Record<string, string[]>): RunEvent =>
  event.type === 'run-submitted' ? { ...event, data: { ...event.data, privacy: { marks } } } : event;

/** Gives what the event means for the store. Its views are made only to see that they can be. */
function fold(log: RunLog, event: RunEvent): Effect[] {
  const { run } = runMachine.evolve(log, event);
  if (!run) return [];
  eventView(event, run.veil);
  if (run.closed) JSON.stringify([runView(run), taskViews(run, 'default')]);
  return [...runMachine.effects(log, event), ...holdingsOf(run, 0)];
}
