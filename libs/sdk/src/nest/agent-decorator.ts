import type { Task } from '#worker';
import type { AgentContract } from '../agent-contract.js';
import type { AgentOptions } from '../define-agent.js';

export interface AgentMethodOptions extends Omit<AgentOptions<unknown, unknown>, 'run'> {
  contract?: AgentContract;
}

type Handler = (input: never, task: Task) => unknown;

/** On the prototype, and not on the method, which another decorator may replace. */
const METHODS = Symbol.for('muster-bus.agent-methods');

interface Marked {
  [METHODS]?: ReadonlyMap<string | symbol, AgentMethodOptions>;
}

/**
 * Makes a method of a provider or a controller an agent. It is called with `(input, task)`, and gives a value, a
 * promise or an Observable, whose last value counts. Guards, pipes and interceptors don't apply.
 */
export function Agent(nameOrOptions: string | AgentMethodOptions) {
  const options = typeof nameOrOptions === 'string' ? { name: nameOrOptions } : nameOrOptions;
  return <Method extends Handler>(
    prototype: object,
    key: string | symbol,
    descriptor: TypedPropertyDescriptor<Method>,
  ): void => {
    // A standard decorator is given a context in the place of the key.
    if (typeof key === 'object')
      throw new TypeError('@Agent needs "experimentalDecorators": true in tsconfig.json, as Nest does.');
    if (typeof prototype === 'function' || typeof descriptor.value !== 'function')
      throw new TypeError(`@Agent needs a method of an instance, and ${String(key)} is not one.`);
    const value = new Map(agentMethodsOf(prototype)).set(key, options);
    Object.defineProperty(prototype, METHODS, { value, configurable: true });
  };
}

/** By the method's name, the inherited ones too. */
export const agentMethodsOf = (instance: object): ReadonlyMap<string | symbol, AgentMethodOptions> =>
  (METHODS in instance ? (instance as Marked)[METHODS] : undefined) ?? new Map();
