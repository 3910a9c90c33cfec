import { ContextIdFactory, type DiscoveryService, ModuleRef } from '@nestjs/core';
import { fromEvent, isObservable, lastValueFrom, takeUntil } from 'rxjs';
import { messageOf } from '#contracts';
import type { Task } from '#worker';
import { type Agent, type AgentOptions, defineAgent } from '../define-agent.js';
import { agentMethodsOf } from './agent-decorator.js';

type Wrapper = ReturnType<DiscoveryService['getProviders']>[number];
type Methods = Record<string | symbol, (input: unknown, task: Task) => unknown>;

/** An agent for each decorated method in the app. Throws, naming the method, if one is invalid or a name is used twice. */
export function discoverAgents(discovery: DiscoveryService): Agent[] {
  const found = new Map<string, { agent: Agent; place: string; prototype: unknown }>();
  for (const wrapper of [...discovery.getProviders(), ...discovery.getControllers()]) {
    const instance: unknown = wrapper.instance;
    if (typeof instance !== 'object' || instance === null || wrapper.isAlias) continue;
    const prototype: unknown = Object.getPrototypeOf(instance);
    for (const [key, options] of agentMethodsOf(instance)) {
      const place = `${instance.constructor.name}.${String(key)}`;
      const first = found.get(options.name);
      // One class may well be a provider in several modules.
      if (first?.place === place && first.prototype === prototype) continue;
      if (first) throw new Error(`Two agents are named "${options.name}": ${first.place} and ${place}.`);
      try {
        const agent = defineAgent({ ...options, run: callerOf(wrapper, key) } as AgentOptions<
          unknown,
          unknown
        >);
        found.set(agent.name, { agent, place, prototype });
      } catch (error) {
        throw new TypeError(`${place}: ${messageOf(error)}`, { cause: error });
      }
    }
  }
  return [...found.values()].map(({ agent }) => agent);
}

function callerOf(wrapper: Wrapper, key: string | symbol) {
  return async (input: unknown, task: Task): Promise<unknown> => {
    const result: unknown = await (await instanceFor(wrapper, task))[key]?.(input, task);
    if (!isObservable(result)) return result;
    return lastValueFrom(result.pipe(takeUntil(fromEvent(task.signal, 'abort'))), { defaultValue: null });
  };
}

/** A provider that is scoped to a request is made anew for each task, which is then its `REQUEST`. */
async function instanceFor(wrapper: Wrapper, task: Task): Promise<Methods> {
  const { host, token, isTransient } = wrapper;
  if (!host || (wrapper.isDependencyTreeStatic() && !isTransient)) return wrapper.instance as Methods;
  const moduleRef = host.getProviderByKey<ModuleRef>(ModuleRef).instance;
  const context = ContextIdFactory.create();
  moduleRef.registerRequestByContextId(task, context);
  return moduleRef.resolve<Methods>(token, context);
}
