import { sleep } from '#clock';
import { isClosedState, Refusal, type RunView, type StartRequest } from '#contracts';
import type { RunEvent } from '#engine';
import type { Trace } from '../checks/trace.js';
import { SOURCE } from '../scenario/calibration.js';
import { SCHEDULE } from '../scenario/scenario.js';
import { SIGNAL } from '../scenario/workflows.js';
import type { Stage } from '../stage.js';
import type { Connection } from './connection.js';
import { Filers } from './filers.js';
import { Freezers } from './freezers.js';
import { People } from './people.js';
import { Rewinders } from './rewinders.js';
import { Writers } from './writers.js';

const ROUND_MS = 1500;
const TENANTS = ['ada', 'bob'];

/** The programs that start, cancel and signal runs. They check what they are told. */
export class Clients {
  private signals = 0;
  private readonly people: People;
  private readonly filers: Filers;

  constructor(
    private readonly stage: Stage,
    private readonly connection: Connection,
  ) {
    this.people = new People(stage, connection);
    this.filers = new Filers(stage, connection);
  }

  async apply(): Promise<void> {
    const answer = await this.connection.insist((api) => api.definitions.apply(this.stage.scenario.sources));
    if (answer instanceof Refusal) throw answer;
  }

  begin(): void {
    const { world, scenario, referee } = this.stage;
    for (let run = 0; run < scenario.runs; run++) this.connection.spawn(this.useRun(`key-${run}`));
    world.spawn(this.attend());
    if (scenario.team) this.people.interruptNowAndThen();
    if (scenario.team?.hasBoards) new Writers(this.stage, this.connection).begin();
    new Freezers(this.stage, this.connection).begin();
    if (scenario.calibration.hasRewinds) new Rewinders(this.stage, this.connection).begin();
    if (scenario.calibration.hasDrift) this.connection.spawn(this.publishVersions());
    referee.ledger.checks.push({ event: (trace, event) => this.ambush(trace, event) });
  }

  removeSchedule(): void {
    this.connection.spawn(this.connection.insist((api) => api.definitions.remove('Schedule', SCHEDULE)));
  }

  /** Undefined if there is no such run. */
  async get(id: string): Promise<RunView | undefined> {
    const view = await this.connection.show((api) => api.runs.get(id));
    if (!(view instanceof Refusal)) return view;
    this.connection.expectGone(id, view);
    return undefined;
  }

  private async publishVersions(): Promise<void> {
    const { world, scenario } = this.stage;
    for (const version of ['v2', 'v3']) {
      await sleep(world.clock, world.dice.between(0, scenario.stormMs / 2));
      const answer = await this.connection.insist((api) => api.worlds.publish(SOURCE, version));
      if (answer instanceof Refusal) throw answer;
    }
  }

  private async useRun(key: string): Promise<void> {
    const { world, scenario } = this.stage;
    const { clock, dice } = world;
    const request = dice.chance(0.15) ? await this.filers.attach(this.request()) : this.request();
    await sleep(clock, dice.between(0, dice.pick([100, scenario.stormMs / 2])));
    // The same key twice at once is how two coordinators most often meet on one run.
    const starts = dice.pick([[key], [key], [key, key], [undefined]]).map((one) => this.start(request, one));
    const ids = new Set((await Promise.all(starts)).filter((id) => id !== undefined));
    if (ids.size > 1) world.fail(1, `The idempotency key ${key} started the runs ${[...ids].join(' and ')}.`);
    const [id] = ids;
    if (id === undefined) return;
    if (dice.chance(0.15)) await this.signal(id);
    if (dice.chance(0.3)) await this.connection.show((api) => api.runs.wait(id, dice.between(0, 3000)));
    await sleep(clock, dice.between(0, dice.pick([300, 4000])));
    if (dice.chance(scenario.team ? 0.1 : 0.2)) await this.cancel(id);
    else await this.get(id);
  }

  private request(): StartRequest {
    const { world, scenario } = this.stage;
    const { dice } = world;
    const tenant = dice.pick(TENANTS);
    const workflow = dice.pick([...scenario.workflows, ...scenario.workflows.slice(-1)]).name;
    return {
      ...(dice.chance(0.8) ? { workflow } : { agent: dice.pick(scenario.agents).name }),
      input: { flag: dice.chance(0.6), items: [1, 2, 3].slice(dice.pick([0, 1, 1, 3])), tenant },
      ttl: dice.maybe(0.08, dice.duration(500, 8000)),
      delay: dice.maybe(0.12, dice.duration(1, 3000)),
      fairnessKey: dice.maybe(0.6, tenant),
      priority: dice.maybe(0.2, dice.between(-2, 2)),
      budget: dice.maybe(0.05, { tokens: dice.between(1, 200) }),
    };
  }

  private async start(
    request: StartRequest,
    idempotencyKey: string | undefined,
  ): Promise<string | undefined> {
    const run = await this.connection.show(
      async (api) => (await api.runs.start(request, { idempotencyKey })).run,
    );
    if (!(run instanceof Refusal)) return run.id;
    if (run.code !== 'ceiling-reached') throw run;
    return undefined;
  }

  /** Chance alone would seldom put a cancel between a task's sending and its ack, least of all an ancestor's. */
  private ambush({ id, terms: { ancestors } }: Trace, { type }: RunEvent): void {
    const { world, scenario } = this.stage;
    const { clock, dice, isStormy } = world;
    const likelihood = (ancestors ? 0.15 : 0.02) / (scenario.team ? 4 : 1);
    if (type !== 'task-scheduled' || !isStormy || !dice.chance(likelihood)) return;
    const target = dice.pick([id, ...(ancestors ?? []), ...(ancestors ?? [])]);
    this.connection.spawn(sleep(clock, dice.between(0, 8)).then(() => this.cancel(target)));
  }

  private async cancel(id: string): Promise<void> {
    const { world } = this.stage;
    const view = await this.connection.show((api) => api.runs.cancel(id, 'It is no longer wanted.'));
    if (view instanceof Refusal) this.connection.expectGone(id, view);
    else if (!isClosedState(view.state))
      world.fail(4, `The cancel of ${id} was answered, and it is ${view.state}.`);
  }

  private async signal(id: string): Promise<void> {
    const { world, referee } = this.stage;
    const key = `signal-${++this.signals}`;
    const trace = referee.ledger.traces.get(id);
    const view = await this.connection.show((api) =>
      api.runs.signal(id, SIGNAL, key, { idempotencyKey: key }),
    );
    if (view instanceof Refusal) {
      if (view.code !== 'run-closed') this.connection.expectGone(id, view);
      return;
    }
    const lives = new Set([trace, referee.ledger.traces.get(id)]);
    const received = [...lives]
      .flatMap((life) => life?.events ?? [])
      .filter((event) => event.type === 'signal-received' && event.data.body.value === key);
    if (received.length !== 1)
      world.fail(6, `${key} was accepted, and is in ${id} ${received.length} times.`);
  }

  /** Sends the signals that runs wait for, and has their reviews decided: some in the storm, and all after it. */
  private async attend(): Promise<never> {
    const { world, referee } = this.stage;
    const { connection, people } = this;
    for (;;) {
      await sleep(world.clock, ROUND_MS);
      const open = [...referee.ledger.open];
      for (const { id, nodes } of open) {
        const isWaiting = [...nodes.values()].some(
          ({ step, end }) => !end && step.kind === 'signal' && step.signal === SIGNAL,
        );
        if (isWaiting) connection.serve(id, () => this.signal(id));
      }
      if (
        open.some(({ nodes }) => [...nodes.values()].some(({ step, end }) => !end && step.kind === 'review'))
      )
        connection.serve('reviews', () => people.decideAll());
    }
  }
}
