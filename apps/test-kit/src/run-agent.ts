import { MemoryBroker, partitionQueue, partitionRoute } from '#bus';
import { systemClock as clock, systemRandom as random } from '#clock';
import {
  type Answer,
  type Briefing,
  type Declaration,
  decodeTask,
  DEFAULT_LIMITS as limits,
  DEFAULT_NAMESPACE as namespace,
  type Failure,
  HEADERS,
  type Json,
  type JsonObject,
  Refusal,
  sha256,
  silentLogger as logger,
  type TaskMessage,
  type Usage,
} from '#contracts';
import type { Agent } from '#sdk';
import { Worker } from '#worker';
import { asJson } from './checked.js';
import { ATTEMPT_ID, Listener } from './listener.js';
import { type TestBlobs, withBlobs } from './test-blobs.js';

/** What the task is told, as in the wire's message. */
export interface RunAgentOptions
  extends Briefing, Partial<Pick<TaskMessage, 'attempt' | 'idempotencyKey' | 'timeoutMs' | 'authority'>> {
  /** What earlier attempts saved with `task.step`, by key. */
  saved?: JsonObject;
  /** How requests ended, by key. A request with none suspends the task. */
  answers?: Record<string, Answer>;
  /** Where `task.blobs` reads and writes: a test fleet's `blobs`. */
  blobs?: TestBlobs;
  /** Cancels the task. */
  signal?: AbortSignal;
  /**
   * Answers a call to the fleet, such as `mail.send`. What it throws refuses the call.
   * @default Each call gets `{ id: KEY }`.
   */
  onCall?: (op: string, args: Json) => unknown;
}

/** How one call of a handler ended, and all that it said. */
export interface TaskOutcome<Output = Json> {
  state: 'completed' | 'failed' | 'suspended' | 'handed-off' | 'canceled';
  /** After JSON. */
  output?: Output;
  error?: Failure;
  retryable?: boolean;
  retryAfterMs?: number;
  /** What a suspended task waits for, by key. */
  requests?: JsonObject;
  handoff?: { to: string; input: Json };
  declaration?: Declaration;
  usage?: Usage;
  progress: Json[];
  saved: JsonObject;
  calls: { op: string; args: Json }[];
}

const TASK = { id: ATTEMPT_ID, token: 'token', run: '0'.repeat(24), attempt: 1, idempotencyKey: 'task-1' };

/**
 * Calls one handler once, with a real `task` and no fleet. A handler that throws gives a `failed` outcome.
 *
 * @example
 * const { output, progress } = await runAgent(summarise, { text: 'Some text.' });
 */
export async function runAgent<Input, Output>(
  agent: Agent<Input, Output>,
  input: NoInfer<Input>,
  options: RunAgentOptions = {},
): Promise<TaskOutcome<Awaited<Output>>> {
  const { signal, onCall, blobs, ...told } = options;
  const { leaseMs, timeoutMs } = limits;
  const body = Buffer.from(
    JSON.stringify({ ...TASK, step: agent.name, leaseMs, timeoutMs, input: asJson(input), ...told }),
  );
  const decoded = decodeTask(body);
  if (decoded instanceof Refusal) throw decoded;

  const broker = new MemoryBroker(clock);
  const [near, far] = [broker.connect(), broker.connect()];
  const worker = new Worker({
    bus: far,
    clock,
    random,
    logger,
    limits,
    namespace,
    instance: 'test',
    agents: [{ ...agent, run: (given, task) => agent.run(given as Input, withBlobs(task, blobs)) }],
  });
  const listener = new Listener(options, (address, verdict) =>
    near.publishVerdicts(address, { body: Buffer.from(JSON.stringify([verdict])), headers: {} }),
  );
  signal?.addEventListener('abort', listener.cancel);
  try {
    await near.declareFleet(1);
    await near.declareAgent(namespace, agent.name);
    near.consume(partitionQueue(0), 1, (delivery) => void listener.hear(delivery));
    worker.start();
    const message = { body, headers: { [HEADERS.hash]: sha256(body) }, replyTo: partitionRoute(0) };
    await near.publishTask({ namespace, agent: agent.name }, message);
    await listener.ended;
  } finally {
    signal?.removeEventListener('abort', listener.cancel);
    await worker.stop(leaseMs);
    await Promise.all([near.close(), far.close()]);
  }
  return listener.outcome as TaskOutcome<Awaited<Output>>;
}
