import { fileURLToPath } from 'node:url';
import { bareAgents, definitionsIn, impliedFiles, readDefinitionFiles } from '#cli/input';
import { FakeClock, randomHex, seededRandom, systemClock } from '#clock';
import {
  DEFAULT_LIMITS,
  DEFAULT_NAMESPACE,
  type Limits,
  type Logger,
  type RunView,
  StartRequestShape,
} from '#contracts';
import type { Operations } from '#control';
import type { Definition } from '#definitions';
import { MemoryFleet } from '#local';
import { type Agent, defineAgent, type DefinitionFile, type Task } from '#sdk';
import { isAgent } from '#sdk/internal';
import { type Call, Cast, type Fake } from './cast.js';
import { checked, durationMsOf } from './checked.js';
import { TestBlobs, withBlobs } from './test-blobs.js';
import { type Person, principalOf, type TestRequest, TestRun } from './test-run.js';
import { Timekeeper } from './timekeeper.js';

export interface TestFleetOptions {
  /** Definition files, or folders of them, as `muster apply` takes. Modules and gateway files there are not loaded. */
  files?: string | URL | (string | URL)[];
  /** Definitions as text. */
  yaml?: string;
  /** Real agents, with their contracts. */
  agents?: readonly Agent[];
  /** By the agent's name. A fake for a real agent replaces its `run`, and is held to its contract. */
  fakes?: Record<string, Fake>;
  /**
   * When the fleet's clock starts. `Date.now()` is not changed.
   * @default The real time.
   */
  now?: Date;
  /**
   * Whether schedules start runs as time is skipped.
   * @default false
   */
  schedules?: boolean;
  limits?: Partial<Limits>;
  /**
   * For run ids and the jitter of backoffs.
   * @default 1
   */
  seed?: number;
  /** @default Nothing is logged. */
  logger?: Logger;
}

/** The real coordinator, watchdog and workers, in memory, on a clock that moves only while a test awaits them. */
export class TestFleet {
  readonly blobs: TestBlobs;
  private readonly operations: Operations;

  constructor(
    private readonly clock: FakeClock,
    private readonly fleet: MemoryFleet,
    private readonly cast: Cast,
    private readonly time: Timekeeper,
    private readonly agentNames: string[],
  ) {
    this.operations = fleet.coordinator.in(DEFAULT_NAMESPACE);
    this.blobs = new TestBlobs(this.operations.blobs, time);
  }

  get now(): Date {
    return new Date(this.clock.now());
  }

  async start(request: TestRequest, { as = { name: 'token:test' } }: { as?: Person } = {}): Promise<TestRun> {
    const valid = checked(StartRequestShape, request, 'The request');
    const starting = this.operations.runs.start(valid, { actor: as.name, principal: principalOf(as) });
    return new TestRun((await this.time.run(starting)).run.id, this.operations, this.time);
  }

  /** Starts a run, and skips time until it is closed or needs a person. */
  async run(request: TestRequest, options?: { as?: Person }): Promise<RunView> {
    return (await this.start(request, options)).wait();
  }

  /** Lets a duration pass, such as `3d`. `0s` lets the fleet do all that it can do now. */
  async skip(duration: string): Promise<void> {
    await this.time.skip(durationMsOf(duration));
  }

  /** The calls of one agent's handler, or of all, oldest first. */
  calls(agent?: string): Call[] {
    return agent === undefined ? [...this.cast.calls] : this.cast.callsTo(agent, this.agentNames);
  }

  /** Aborts the signals of handlers that still run. A fleet holds no timer or socket, so it is otherwise optional. */
  stop(): Promise<void> {
    return this.clock.until(this.fleet.stop());
  }
}

/**
 * A fleet for one test.
 *
 * @example
 * const fleet = await createTestFleet({ files: 'agents/', fakes: { mailer: () => 'sent' } });
 * const { state, output } = await fleet.run({ workflow: 'remind', input: { user: 7 } });
 *
 * @throws What `muster apply` would say of a mistake in the definitions.
 */
export async function createTestFleet(options: TestFleetOptions): Promise<TestFleet> {
  const { now, seed = 1, schedules = false, logger } = options;
  const limits = { ...DEFAULT_LIMITS, ...options.limits };
  const fakes = new Map(Object.entries(options.fakes ?? {}));
  const agents = agentsByName(options.agents ?? [], fakes);
  const files = await filesOf(options);
  const definitions = definitionsIn(files, limits);
  const implied = impliedFiles([...agents.values()], bareAgents([...agents.values()], definitions));

  const clock = new FakeClock(now?.getTime() ?? systemClock.now());
  const random = seededRandom(seed);
  const encryptionKeys = [Buffer.from(randomHex(random, 64), 'hex')];
  const webhooks = { secret: 'unused', allow: definitions.flatMap(originOf) };
  const fleet = new MemoryFleet({ clock, random, logger, limits, encryptionKeys, webhooks });
  const names = [...new Set([...agents.keys(), ...namesOf(definitions, 'Agent')])];
  const cast = new Cast(clock, (task): Task => withBlobs(task, testFleet.blobs, task.run));
  const testFleet = new TestFleet(clock, fleet, cast, new Timekeeper(clock, fleet, cast), names);

  const setUp = async (): Promise<void> => {
    await fleet.start();
    // The timekeeper makes its passes for it.
    await fleet.watchdog.stop();
    const catalog = fleet.coordinator.in(DEFAULT_NAMESPACE).definitions;
    await catalog.apply([...implied, ...files]);
    // Webhooks are checked like the rest, but a test must call nobody.
    for (const kind of schedules ? (['Webhook'] as const) : (['Webhook', 'Schedule'] as const))
      for (const name of namesOf(definitions, kind)) await catalog.remove(kind, name);
    fleet.serve(names.map((name) => cast.handlerFor(name, agents.get(name), fakes.get(name))));
  };
  await clock.until(setUp());
  await clock.advance(0);
  return testFleet;
}

const namesOf = (definitions: Definition[], kind: Definition['kind']): string[] =>
  definitions.filter((one) => one.kind === kind).map(({ name }) => name);

const originOf = (definition: Definition): string[] =>
  definition.kind === 'Webhook' ? [new URL(definition.url).origin] : [];

async function filesOf({ files = [], yaml }: TestFleetOptions): Promise<DefinitionFile[]> {
  const paths = [files].flat().map((path) => (typeof path === 'string' ? path : fileURLToPath(path)));
  return [
    ...(await readDefinitionFiles(paths)),
    ...(yaml === undefined ? [] : [{ file: 'yaml', text: yaml }]),
  ];
}

/** With one for each fake that has no real agent, so that it needs no `kind: Agent`. */
function agentsByName(real: readonly Agent[], fakes: Map<string, Fake>): Map<string, Agent> {
  const agents = new Map<string, Agent>();
  for (const agent of new Set(real)) {
    if (!isAgent(agent))
      throw new TypeError('Each of agents must be made by defineAgent. A function goes in fakes.');
    if (agents.has(agent.name)) throw new TypeError(`There are two agents named "${agent.name}".`);
    agents.set(agent.name, agent);
  }
  for (const [name, fake] of fakes) {
    if (typeof fake !== 'function')
      throw new TypeError(`The fake "${name}" must be a function, such as () => output.`);
    if (!agents.has(name)) agents.set(name, defineAgent({ name, run: () => null }));
  }
  return agents;
}
