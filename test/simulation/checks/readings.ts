import { DEFAULT_XAPI_BASE } from '#contracts';
import type { RunEvent } from '#engine';
import {
  explain,
  HandoffTally,
  sequenceDiagram,
  spansOf,
  statementsOf,
  timingOf,
  Trace as Reading,
  Vocabulary,
} from '#insight';
import type { World } from '../world.js';
import type { Check } from './ledger.js';
import type { HeldOutCheck } from './patterns/held-out.js';
import type { Trace } from './trace.js';

/** Reading a trace in every way is dear, so it is done for a quarter of them. */
const SAMPLED = /[4-7]$/;
const VOCABULARY = new Vocabulary(DEFAULT_XAPI_BASE, 'default');
const ROUTING = { namespace: 'default', exchange: '', keyOf: () => '' };
const HOLDING = new Set<RunEvent['type']>(['run-frozen', 'step-held']);

const alone = (): Promise<undefined> => Promise.resolve(undefined);
const areDistinct = (ids: string[]): boolean => new Set(ids).size === ids.length;

/** Whatever befell a run, its readings can be made, account for its time and its attempts, and betray no check. */
export class ReadingsCheck implements Check {
  private readonly events = new WeakMap<Trace, RunEvent[]>();

  constructor(
    private readonly world: World,
    private readonly heldOut: HeldOutCheck,
  ) {}

  event(trace: Trace, event: RunEvent): void {
    if (!SAMPLED.test(trace.id)) return;
    const events = this.events.get(trace) ?? [];
    this.events.set(trace, events);
    events.push(event);
    if (event.type === 'run-closed')
      this.read(new Reading(trace.id, [...events]), event.at).catch((error: unknown) =>
        this.world.crashed(error),
      );
  }

  private async read(reading: Reading, closedAt: number): Promise<void> {
    const { run, events } = reading;
    const flaw = (text: string): void => this.world.fail(7, `Of ${run.id}, ${text}`);
    const [spans, statements] = [
      [...spansOf(reading, ROUTING, closedAt)],
      [...statementsOf(reading, VOCABULARY)],
    ];
    const spanIds = spans.map(({ spanId }) => spanId);
    if (!areDistinct(spanIds) || !areDistinct(statements.map(({ id }) => id))) flaw('an id comes twice.');
    if (spans.slice(1).some(({ parentSpanId = '' }) => !spanIds.includes(parentSpanId)))
      flaw('a span has no parent.');
    const scheduled = events.filter(({ type }) => type === 'task-scheduled').length;
    if (statements.filter(({ verb }) => verb.id.endsWith('/handed-off')).length !== scheduled)
      flaw('an attempt has no statement.');

    const timing = await timingOf(reading, closedAt, alone);
    const spentMs = Object.values(timing.split).reduce((sum, ms) => sum + ms);
    // Time that the critical path can't place is called frozen.
    const isUnplaced = timing.split.frozenMs > 0 && !events.some(({ type }) => HOLDING.has(type));
    if (spentMs !== timing.durationMs || isUnplaced)
      flaw(`the critical path is amiss: ${JSON.stringify(timing.criticalPath)}`);

    new HandoffTally().add(reading);
    const explanation = reading.root && (await explain(reading, '', alone));
    this.heldOut.shown(`A reading of ${run.id}`, [
      spans,
      statements,
      timing,
      explanation,
      sequenceDiagram(reading),
    ]);
  }
}
