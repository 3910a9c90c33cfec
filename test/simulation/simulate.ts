import { Clients } from './cast/clients.js';
import { Connection } from './cast/connection.js';
import { Fleet, LONGEST_RESTART_MS } from './cast/fleet.js';
import { Nemesis } from './cast/nemesis.js';
import type { Trace } from './checks/trace.js';
import { drawScenario } from './scenario/scenario.js';
import { type Theme, themeOf } from './scenario/team.js';
import { LONGEST_DELAY_MS, Stage } from './stage.js';
import { Tally } from './tally.js';
import { PROMISES, type Violation, World } from './world.js';

/** Once the storm is over, messages that it delayed still arrive, and services that it killed still start. */
const AFTERMATH_MS = Math.max(LONGEST_DELAY_MS, LONGEST_RESTART_MS) + 1000;
const STEP_MS = 1000;
/** A task that was lost again and again is sent again ever more slowly. */
const LONGEST_STANDSTILL_MS = 200_000;
const LONGEST_RECOVERY_MS = 1_800_000;
const LONGEST_CLEANUP_MS = 30_000;

export interface Report {
  seed: number;
  /** Of the whole history. The same seed gives the same one. */
  digest: string;
  violation: Violation | undefined;
}

export interface SimulateOptions {
  tally?: Tally;
  /** Is given the definitions and then the history, line by line. */
  print?: (line: string) => void;
}

/** One seed: a storm of faults, then calm, in which everything must close and be cleared away. */
export async function simulate(
  seed: number,
  { tally = new Tally(), print }: SimulateOptions = {},
): Promise<Report> {
  const world = new World(seed, tally, print);
  try {
    await new Simulation(world, themeOf(seed)).run();
  } catch (error) {
    world.crashed(error);
  }
  return { seed, digest: world.digest, violation: world.violation };
}

export function describeFailure(seed: number, { promise, message, afterMs }: Violation): string {
  const broken =
    typeof promise === 'number' ? `promise ${promise} (${PROMISES[promise]})` : `a rule (${promise ?? ''})`;
  const what = promise ? `breaks ${broken}` : 'fails';
  return `Seed ${seed} ${what} after ${afterMs} ms: ${message}\n  npm run simulate -- --seed ${seed} --verbose`;
}

class Simulation {
  private readonly stage: Stage;
  private readonly fleet: Fleet;
  private readonly connection: Connection;
  private readonly clients: Clients;

  constructor(
    private readonly world: World,
    theme: Theme | undefined,
  ) {
    this.stage = new Stage(world, drawScenario(world.dice, theme));
    this.fleet = new Fleet(this.stage);
    this.connection = new Connection(this.stage, this.fleet);
    this.clients = new Clients(this.stage, this.connection);
  }

  async run(): Promise<void> {
    for (const phase of ['setUp', 'storm', 'recover', 'cleanUp', 'inspect'] as const) {
      this.world.note(`PHASE ${phase}`);
      if (!this.world.violation) await this[phase]();
    }
  }

  private async setUp(): Promise<void> {
    for (const { file, text } of this.stage.scenario.sources) this.world.note(file, () => text);
    this.fleet.start();
    await this.world.clock.until(this.clients.apply());
  }

  private async storm(): Promise<void> {
    const { world, stage, clients } = this;
    world.isStormy = true;
    new Nemesis(stage, this.fleet).plan();
    clients.begin();
    await world.clock.advance(stage.scenario.stormMs);
    world.isStormy = false;
    world.healedAtMs = world.clock.now() + AFTERMATH_MS;
    if (stage.scenario.hasSchedule) clients.removeSchedule();
  }

  private async recover(): Promise<void> {
    const { world, connection } = this;
    const { ledger, closing, standing } = this.stage.referee;
    while (!world.violation && (ledger.open.size > 0 || connection.busy > 0 || standing.hasWideFreezes)) {
      await world.clock.advance(STEP_MS);
      closing.checkDeadlines();
      const healedMs = world.clock.now() - world.healedAtMs;
      const stillMs = Math.min(healedMs, world.clock.now() - ledger.lastEventAtMs);
      if (stillMs < LONGEST_STANDSTILL_MS && healedMs < LONGEST_RECOVERY_MS) continue;
      const open =
        [...ledger.open].map(describeOpen).join('; ') || 'a freeze, or a request that got no answer';
      world.fail(2, `Still open ${healedMs} ms after all was healed: ${open}.`);
    }
  }

  private async cleanUp(): Promise<void> {
    const { world } = this;
    const { referee } = this.stage;
    for (let waitedMs = 0; !world.violation; waitedMs += STEP_MS) {
      // A commit that was late, or a message from the outbox, can still start a run.
      if (referee.ledger.open.size > 0 || referee.standing.hasWideFreezes)
        await this.recover().then(() => (waitedMs = 0));
      const left = await referee.leftovers();
      if (left.length === 0 && world.clock.now() >= world.healedAtMs) return;
      if (waitedMs >= LONGEST_CLEANUP_MS)
        world.fail(5, `All runs are closed, and left behind: ${left.join('; ')}.`);
      await world.clock.advance(STEP_MS);
    }
  }

  private async inspect(): Promise<void> {
    const { world, fleet, clients } = this;
    const { referee } = this.stage;
    const replays = [...referee.ledger.traces.values()].map(async (trace) =>
      referee.checkReplay(trace, await clients.get(trace.id)),
    );
    const { service: watchdog } = world.dice.pick(fleet.watchdogs);
    await world.clock.until(Promise.all([...replays, watchdog.survey().then(() => watchdog.pass('audit'))]));
  }
}

function describeOpen({ id, nodes }: Trace): string {
  const leaves = [...nodes].filter(([, { end, openChildren }]) => !end && openChildren === 0);
  return `${id} at ${leaves.map(([path, { step }]) => `the ${step.kind} "${path}"`).join(', ') || 'its start'}`;
}
