import type { Json, TopicMessage } from '#contracts';
import { type Event, type RunEvent, TOPICS_LOG } from '#engine';
import type { Scenario } from '../../scenario/scenario.js';
import { ECHO } from '../../scenario/team.js';
import type { World } from '../../world.js';
import type { Check, Ledger } from '../ledger.js';
import { isSame } from '../patterns/rules.js';
import type { Trace } from '../trace.js';
import { fieldsOf } from '../traced-node.js';
import { type BoardEvent, markOf } from './posts.js';

const WILDCARDS: Record<string, string> = { '*': '\\.[^.]+', '#': '(\\.[^.]+)*' };

const matches = (pattern: string, topic: string): boolean =>
  new RegExp(
    `^${pattern
      .split('.')
      .map((word) => WILDCARDS[word] ?? `\\.${word}`)
      .join('')}$`,
  ).test(`.${topic}`);

const rootOf = (trace: Trace | undefined): Trace | undefined =>
  trace?.parent ? rootOf(trace.parent) : trace;

/** A message reaches just the subscriptions that match, starts one run, and a topic that starts itself dies out. */
export class TopicCheck implements Check {
  private readonly hops = new Map<Json, number>();
  private readonly unstarted = new Set<Json>();

  constructor(
    private readonly world: World,
    private readonly ledger: Ledger,
    private readonly scenario: Scenario,
  ) {}

  otherEvent(log: string, event: Event): void {
    const { type, data, seq } = event as BoardEvent;
    if (log !== TOPICS_LOG || type !== 'posted') return;
    const { team, limits } = this.scenario;
    const { topic } = data.head as Omit<TopicMessage, 'body'>;
    const lanes = (team?.subscriptions ?? [])
      .filter((one) => matches(one.topic, topic))
      .map(({ name }) => name);
    if (!isSame(lanes.toSorted(), data.lanes.toSorted()))
      this.world.fail('topic', `Message ${seq}, on ${topic}, reached ${JSON.stringify(data.lanes)}.`);
    const body = data.body.value;
    const publisher = rootOf(this.ledger.traces.get(fieldsOf(body).run as string));
    const hops = 1 + (this.hops.get(markOf(publisher?.terms.input.value)) ?? 0);
    this.hops.set(markOf(body), hops);
    if (hops > limits.maxHops)
      this.world.fail('topic', `Message ${seq} is hop ${hops} of at most ${limits.maxHops}.`);
    if (lanes.includes(ECHO)) this.unstarted.add(markOf(body));
  }

  event({ id }: Trace, { type, data }: RunEvent): void {
    if (type !== 'run-submitted' || data.workflow !== ECHO || data.rewindOf) return;
    this.world.count('step', 'start by a topic');
    if (!this.unstarted.delete(markOf(data.input.value)))
      this.world.fail('topic', `The run ${id} is not the first for ${data.input.text}.`);
  }

  leftovers(): string[] {
    return [...this.unstarted].map((mark) => `the message ${JSON.stringify(mark)}, which started no run`);
  }
}
