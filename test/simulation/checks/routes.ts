import type { Event, PolicyFact, RunEvent, SampleFact } from '#engine';
import { CRITICAL, QUOTES } from '../scenario/quotes.js';
import { ROUTED, SAMPLE_SIZE } from '../scenario/routes.js';
import type { World } from '../world.js';
import type { Check, Ledger } from './ledger.js';
import type { Flaw } from './patterns/rules.js';
import type { Trace } from './trace.js';
import { eventsOf, lineageOf, type TracedNode } from './traced-node.js';

/** All the steps around a node, through the runs above it too. */
const stepsAround = (trace: Trace | undefined, node: TracedNode | undefined): TracedNode['step'][] =>
  trace ? [...lineageOf(node).map(({ step }) => step), ...stepsAround(trace.parent, trace.starter)] : [];

/** A shadow stays apart from real work, and a trial counts each of its tasks once, as it really went. */
export class RouteCheck implements Check {
  private readonly counted = new Set<string>();
  private readonly observed = { baseline: 0, candidate: 0 };
  private readonly pending = new Set<string>();
  private isConcluded = false;

  constructor(
    private readonly world: World,
    private readonly ledger: Ledger,
  ) {}

  event(trace: Trace, event: RunEvent): void {
    if (event.type === 'shadow-cast') this.world.count('outcome', 'event shadow-cast');
    const flaw = this.flawIn(trace, event);
    if (flaw) this.world.fail('route', `"${event.node}" of ${trace.id} ${flaw}, at event ${event.seq}.`);
  }

  otherEvent(_log: string, event: Event): void {
    const { type, data } = event as SampleFact | PolicyFact;
    if (type === 'task-enrolled') this.pending.add(data.id);
    if (type === 'task-observed' || type === 'task-voided') {
      if (this.counted.has(data.id)) this.world.fail('route', `The trial has counted ${data.id} twice.`);
      this.counted.add(data.id);
      this.pending.delete(data.id);
    }
    if (type === 'task-observed') this.checkObservation(data);
    if (type !== 'trial-completed') return;
    this.isConcluded = true;
    const sizes = Object.values(data.arms).map(({ trials }) => trials);
    if (sizes.some((size) => size !== SAMPLE_SIZE))
      this.world.fail('route', `The trial completed with ${sizes.join(' and ')} tasks.`);
  }

  leftovers(): string[] {
    if (this.isConcluded) return [];
    const isFull = Object.values(this.observed).every((count) => count === SAMPLE_SIZE);
    return [
      ...(isFull ? ['a full trial that has not completed'] : []),
      ...[...this.pending].map((id) => `${id} in a trial`),
    ];
  }

  private checkObservation({
    id,
    side,
    observation,
  }: Extract<SampleFact, { type: 'task-observed' }>['data']): void {
    this.observed[side] += 1;
    const [run = '', seq] = id.split('-');
    const attempt = this.ledger.traces.get(run)?.attempts.get(Number(seq));
    if (!attempt || this.ledger.pruned.has(run)) return;
    const isOwn = (attempt.terms.agent === QUOTES.agent) === (side === 'baseline');
    if (!isOwn || observation.isSuccess !== (attempt.node.end?.state === 'completed'))
      this.world.fail('route', `The trial took ${id} for ${JSON.stringify(observation)} of its ${side}.`);
  }

  private flawIn(trace: Trace, event: RunEvent): Flaw {
    const node = trace.nodes.get(event.node);
    const isShadow = trace.terms.shadowOf !== undefined;
    switch (event.type) {
      case 'shadow-cast':
        return (
          stepsAround(trace, node).some(({ name, compensate }) => name.startsWith(CRITICAL) || compensate) &&
          'has a shadow, though it acts on the world'
        );
      case 'task-scheduled': {
        const { agent, authority } = event.data;
        const wasReassigned = trace.events.some(({ type }) => type === 'step-taken-over');
        if (isShadow) return authority?.grants?.length !== 0 && 'is a shadow with grants';
        const [chosen] = node?.parent ? eventsOf(node.parent, 'route-chosen') : [];
        const isDrawn = chosen === undefined || (chosen.data.agent === agent && agent !== ROUTED.shadow);
        return !isDrawn && !wasReassigned && `went to ${agent}, against its route`;
      }
      case 'task-called':
      case 'task-gathering':
        return isShadow && 'is a shadow, and used a board';
      case 'run-closed':
        return isShadow && trace.terms.origin !== undefined && 'is a shadow, and reports to another log';
      default:
        return undefined;
    }
  }
}
