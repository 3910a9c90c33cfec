import { MemoryBroker, type Message, type MessageKind } from '#bus';
import { MemoryBlobs, MemoryStore } from '#store';
import { Minds } from './cast/minds/minds.js';
import { Referee } from './checks/referee.js';
import type { Scenario } from './scenario/scenario.js';
import type { World } from './world.js';

/** How likely each small fault is, per message or call. Each seed leaves some out, so that the others go deep. */
export type Weather = Record<'loss' | 'repeat' | 'delay' | 'slowStore' | 'commitTrouble' | 'skew', number>;

export const LONGEST_DELAY_MS = 3000;

/** What the services stand on: the twins of Redis and RabbitMQ, and the referee who watches both. */
export class Stage {
  readonly store: MemoryStore;
  readonly blobs = new MemoryBlobs();
  readonly broker: MemoryBroker;
  readonly referee: Referee;
  readonly minds: Minds;
  readonly weather: Weather;
  storeDownUntilMs = 0;
  private readonly lastArrivalMs = new Map<MessageKind, number>();

  constructor(
    readonly world: World,
    readonly scenario: Scenario,
  ) {
    const { clock, dice } = world;
    const likelihood = (most: number): number => dice.pick([0, 0, most / 4, most]);
    this.weather = {
      loss: likelihood(0.2),
      repeat: likelihood(0.3),
      delay: likelihood(0.4),
      slowStore: likelihood(0.05),
      commitTrouble: likelihood(0.2),
      skew: likelihood(1),
    };
    this.store = new MemoryStore(clock);
    this.broker = new MemoryBroker(clock, { interfere: (kind, message) => this.carry(kind, message) });
    this.referee = new Referee(world, scenario, this.store);
    this.minds = new Minds(world, scenario);
  }

  /** The delay of each copy of the message. */
  private carry(kind: MessageKind, { body }: Message): number[] {
    const { world, weather } = this;
    const { clock, dice } = world;
    world.note(`${kind} ${body.length}`, () => body.toString());
    if (!world.isStormy) return [0];
    if (dice.chance(weather.loss)) {
      world.fault(kind === 'verdicts' ? 'lost verdict' : 'lost message');
      return [];
    }
    const delayMs = dice.chance(weather.delay) ? dice.between(1, dice.pick([50, LONGEST_DELAY_MS])) : 0;
    const lastArrivalMs = this.lastArrivalMs.get(kind) ?? 0;
    if (delayMs > 0) world.fault('delayed message', `${delayMs} ms`);
    if (clock.now() + delayMs < lastArrivalMs) world.count('fault', 'reordered message');
    else this.lastArrivalMs.set(kind, clock.now() + delayMs);
    if (!dice.chance(weather.repeat)) return [delayMs];
    world.fault('repeated message');
    return [delayMs, dice.between(0, dice.pick([5, LONGEST_DELAY_MS]))];
  }
}
