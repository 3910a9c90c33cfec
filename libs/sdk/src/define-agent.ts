import { assertAgent, type Json, type WorldModel } from '#contracts';
import type { Task } from '#worker';
import { type AgentContract, bindContract } from './agent-contract.js';
import type { Parsed, Schema, Sent } from './schema-types.js';

export interface AgentOptions<Input, Output> {
  /** At most 63 lowercase letters, digits and hyphens. Workflows call the agent by it. */
  name: string;
  /** What the agent does, in a line. */
  description?: string;
  /** The model behind it, for the `Agent` that `muster dev` registers. Its tasks then have `promised`. */
  model?: string;
  /**
   * How many tasks each instance runs at once. The limit for the whole fleet is the agent's `ceiling`.
   * @default 1
   */
  concurrency?: number;
  /**
   * The version of this code, recorded with each attempt that it answers.
   * @default The gateway's `MUSTER_BUILD`.
   */
  build?: string;
  /**
   * What becomes of running tasks when the broker is lost. With `continue` they go on, and their outcomes are sent
   * once it is back, but a cancel can't reach them meanwhile. With `abort` they are signalled at once, and come
   * back at no cost in attempts.
   * @default 'continue'
   */
  onDisconnect?: 'continue' | 'abort';
  /** What it believes: its rule set, and the version of each source. A function is asked as each task begins, and must be quick. */
  worldModel?: WorldModel | (() => WorldModel);
  /** Called when it has drifted, and its policy is to reload. Afterwards `worldModel` must have all that is wanted. */
  onReload?(wanted: WorldModel): void | Promise<void>;
  /**
   * Does one task, and returns its output as JSON; undefined counts as null. Throw to fail the attempt.
   * The type of `input` is your word for it: it is checked only where the agent has a contract.
   */
  run(input: Input, task: Task): Output | Promise<Output>;
}

export interface Agent<Input = unknown, Output = unknown> extends Readonly<AgentOptions<Input, Output>> {
  readonly concurrency: number;
  /** With its schemas as JSON Schema. */
  readonly contract?: AgentContract;
}

/** Shared by all copies of this package, since an agent may import another than its gateway's. */
const AGENT = Symbol.for('muster-bus.agent');

/**
 * Defines an agent. Export it from a file in the gateway's folder. With a `contract`, the types of `run` are
 * inferred from its schemas.
 *
 * @example
 * export default defineAgent({
 *   name: 'summarise',
 *   run: (input: { text: string }) => ({ summary: input.text.slice(0, 80) }),
 * });
 *
 * @throws A TypeError that names each option that is wrong.
 */
export function defineAgent<Input = Json, Output = unknown>(
  options: AgentOptions<Input, Output> & { contract?: undefined },
): Agent<Input, Output>;
export function defineAgent<const In extends Schema = true, const Out extends Schema = true>(
  options: { contract: AgentContract<In, Out> } & NoInfer<AgentOptions<Parsed<In>, Sent<Out>>>,
): Agent<Sent<In>, Sent<Out>>;
export function defineAgent(options: AgentOptions<unknown, unknown> & { contract?: AgentContract }): Agent {
  const agent = { ...options, concurrency: options.concurrency ?? 1, [AGENT]: true };
  assertAgent(agent, 'refuse');
  return agent.contract ? { ...agent, ...bindContract(agent.contract, agent.run.bind(agent)) } : agent;
}

/** Whether `defineAgent` made this value. */
export const isAgent = (value: unknown): value is Agent =>
  typeof value === 'object' && value !== null && AGENT in value;
