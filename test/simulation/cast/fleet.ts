import type { Bus, MemoryBus } from '#bus';
import { Coordinator, type Dependencies, Watchdog } from '#control';
import type { ReplyCheck } from '../checks/replies.js';
import type { Stage } from '../stage.js';
import { DEAF_USER, linkBus } from './bus-link.js';
import { startGateway } from './gateway.js';
import { Host } from './host.js';
import { RawAgent } from './raw-agent.js';
import { linkStore } from './store-link.js';

/** Patrols at their real pace would take nearly all of a seed's time, and mostly find nothing. */
const WATCHDOG_PACE = 10;
const COORDINATOR_PACE = 4;
export const LONGEST_RESTART_MS = 3000;

export interface Life<Service = { stop(graceMs: number): Promise<void> }> {
  host: Host;
  connection: MemoryBus;
  service: Service;
}

/** The services. Each that dies is started again, as a new process with nothing in its memory. */
export class Fleet {
  readonly coordinators: Life<Coordinator>[] = [];
  readonly watchdogs: Life<Watchdog>[] = [];
  readonly gateways: Life[] = [];
  private lives = 0;

  constructor(private readonly stage: Stage) {}

  get all(): Life[] {
    return [...this.coordinators, ...this.watchdogs, ...this.gateways];
  }

  start(): void {
    const { stage } = this;
    const { dice } = stage.world;
    const { agents } = stage.scenario;
    for (const place of [0, 1]) {
      this.keep(this.coordinators, place, 'coordinator', (host, connection) => {
        const replies = stage.referee.replyCheck();
        const dependencies = this.dependencies(host, connection, replies);
        const cacheBytes = dice.maybe(0.2, 10_000);
        return started(
          new Coordinator({ ...dependencies, cacheBytes, blobs: stage.blobs, pace: COORDINATOR_PACE }),
        );
      });
      this.keep(this.watchdogs, place, 'watchdog', (host, connection) =>
        started(new Watchdog({ ...this.dependencies(host, connection), pace: WATCHDOG_PACE })),
      );
    }
    for (const place of dice.pick([[0], [0, 1]])) {
      this.keep(this.gateways, place, 'gateway', (host, connection) =>
        startGateway(stage, host, linkBus(stage, host, connection)),
      );
    }
    const raw = agents.filter(({ handshake }) => !handshake || dice.chance(0.5));
    const deaf = raw.filter(({ handshake }) => !handshake && dice.chance(0.5));
    const hearing = raw.filter((agent) => !deaf.includes(agent));
    new RawAgent(stage, ...this.plainHost('raw'), hearing);
    new RawAgent(stage, ...this.plainHost(DEAF_USER), deaf);
  }

  private plainHost(user: string): [Host, Bus] {
    const host = new Host(this.stage.world, user, 0);
    return [host, linkBus(this.stage, host, this.stage.broker.connect(user))];
  }

  private keep<Service>(
    lives: Life<Service>[],
    place: number,
    role: string,
    start: (host: Host, connection: MemoryBus) => Service,
  ): void {
    const { world, broker, weather } = this.stage;
    const { clock, dice } = world;
    const name = `${role}-${++this.lives}`;
    const skewMs = dice.chance(weather.skew) ? dice.pick([-1, 1]) * dice.pick([300, 4000, 3_600_000]) : 0;
    world.note(`${name} starts`);
    if (skewMs !== 0) world.fault('skewed clock', `${name} ${skewMs} ms`);
    const host = new Host(world, name, skewMs);
    const connection = broker.connect();
    host.onDeath(() => {
      world.note(`${name} is dead`);
      // The broker may take a while to notice, and goes on delivering to it meanwhile.
      clock.after(dice.pick([0, 0, LONGEST_RESTART_MS]), () => void connection.close());
      clock.after(dice.between(0, LONGEST_RESTART_MS), () => this.keep(lives, place, role, start));
    });
    lives[place] = { host, connection, service: start(host, connection) };
  }

  private dependencies(host: Host, connection: MemoryBus, replies?: ReplyCheck): Dependencies {
    const { stage } = this;
    return {
      store: linkStore(stage, host, replies),
      bus: linkBus(stage, host, connection, replies),
      clock: host.clock,
      random: stage.world.dice.fork().random,
      logger: host.logger,
      limits: stage.scenario.limits,
      partitions: stage.scenario.partitions,
    };
  }
}

function started<Service extends { start(): void }>(service: Service): Service {
  service.start();
  return service;
}
