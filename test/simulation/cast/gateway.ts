import type { Bus } from '#bus';
import { sleep } from '#clock';
import { DEFAULT_NAMESPACE, type Hello, type Reply, type TaskMessage } from '#contracts';
import { type Task, TaskError, Worker } from '#worker';
import type { AgentTerms } from '../scenario/scenario.js';
import type { Stage } from '../stage.js';
import { verdictsIn } from './bus-link.js';
import { type Host, never } from './host.js';
import { Believer } from './minds/beliefs.js';
import { perform } from './perform.js';

/** Only a timeout ends a handler that hangs, so it hangs only under one that a simulation can wait for. */
const LONGEST_HANG_MS = 10_000;

const MISDEEDS = [
  'slow',
  'slow',
  'throws',
  'throws',
  'throws',
  'gives up',
  'says later',
  'checkpoints',
  'crashes',
] as const;

/** A real worker, whose handlers are slow, hang, fail, and take their process down. */
export function startGateway(stage: Stage, host: Host, bus: Bus): Worker {
  const { world, scenario, referee, minds } = stage;
  const { dice } = world;
  const handshakes = new Handshakes((hello) => referee.affinity.said(hello));
  const messages = new Map<string, TaskMessage>();

  const believers = new Map(
    (scenario.calibration.hasDrift ? scenario.agents : []).map(({ name }) => [
      name,
      new Believer(stage, host),
    ]),
  );

  async function run({ name, badness }: AgentTerms, task: Task): Promise<unknown> {
    const message = messages.get(task.id);
    if (!message) throw new Error(`The worker did not say that ${task.id} has started.`);
    referee.attempts.executed(message, handshakes.cleared.has(task.id));
    believers.get(name)?.begins(message);
    const misdeed = message.timeoutMs <= LONGEST_HANG_MS && dice.chance(0.4) ? 'hung' : dice.pick(MISDEEDS);
    const conduct = world.isStormy && dice.chance(badness) ? misdeed : 'honest';
    world.count('agent', conduct);
    world.note(`${host.name} runs ${task.id}: ${conduct}`);
    task.spend({ inputTokens: dice.between(0, 100), costUsd: 0.01 });
    await sleep(host.clock, conduct === 'slow' ? dice.between(1000, 7000) : dice.between(0, 400));
    if (conduct === 'hung') return never();
    if (conduct === 'crashes') host.kill();
    if (conduct === 'checkpoints') {
      task.progress('half-way');
      await task.step('draft', () => task.id);
    }
    if (conduct === 'throws' || conduct === 'checkpoints') throw new Error('The model is down.');
    if (conduct === 'gives up')
      throw new TaskError('It cannot be done.', { code: 'impossible', retryable: false });
    if (conduct === 'says later') {
      const later = { retryAfterMs: dice.pick([0, 300, 2000]), holdGate: dice.chance(0.5) };
      throw new TaskError('Too many requests.', { code: 'rate-limited', ...later });
    }
    const moves = minds.movesFor(name, message);
    for (const move of moves) referee.attempts.meant(message, move);
    return perform(moves, task);
  }

  const worker = new Worker({
    bus: handshakes.watch(bus),
    clock: host.clock,
    random: dice.fork().random,
    logger: host.logger,
    limits: scenario.limits,
    namespace: DEFAULT_NAMESPACE,
    instance: host.name,
    observer: { started: (_agent, message) => messages.set(message.id, message) },
    agents: scenario.agents
      .filter(({ handshake }) => handshake)
      .map((agent) => ({
        name: agent.name,
        ...believers.get(agent.name)?.handler,
        concurrency: dice.between(1, 3),
        onDisconnect: dice.pick(['continue', 'continue', 'abort']),
        run: (_input, task) => run(agent, task),
      })),
  });
  worker.start();
  return worker;
}

/** Listens in on a worker's bus, to know which attempts it was told to start, and when it takes its leave. */
class Handshakes {
  readonly cleared = new Set<string>();
  private readonly nonces = new Set<string | undefined>();

  constructor(private readonly onHello: (hello: Hello) => void) {}

  watch(bus: Bus): Bus {
    return {
      ...bus,
      publishReplies: (route, message) => {
        const replies = [JSON.parse(message.body.toString()) as Reply | Reply[]].flat();
        for (const reply of replies) {
          if (reply.type === 'ack') this.nonces.add(reply.nonce);
          if (reply.type === 'hello') this.onHello(reply);
        }
        return bus.publishReplies(route, message);
      },
      onVerdicts: (handler) =>
        bus.onVerdicts((message) => {
          for (const { id, verdict, nonce } of verdictsIn(message))
            if (verdict === 'go' && this.nonces.has(nonce)) this.cleared.add(id);
          handler(message);
        }),
    };
  }
}
