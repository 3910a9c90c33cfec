import { userIn } from '#bus';
import { brokerUserOf, isAgentsBrokerUser } from '#contracts';
import type { AgentHandler } from './agent.js';

/** Agents that share a connection, and so a broker user. */
export interface Identity {
  urls: string[];
  agents: AgentHandler[];
}

/** A URL whose user is an agent's own serves that agent alone. The other URLs serve the rest. */
export function identitiesOf(agents: readonly AgentHandler[], namespace: string, urls: string[]): Identity[] {
  const common: Identity = { urls: urls.filter((url) => !isAgentsBrokerUser(userIn(url))), agents: [] };
  const own = new Map<string, Identity>();
  for (const agent of agents) {
    const user = brokerUserOf(namespace, agent.name);
    const identity = own.get(user) ?? { urls: urls.filter((url) => userIn(url) === user), agents: [] };
    if (identity.urls.length > 0) own.set(user, identity);
    (own.get(user) ?? common).agents.push(agent);
  }
  if (common.agents.length === 0) return [...own.values()];
  if (common.urls.length > 0) return [...own.values(), common];
  const missing = common.agents.map(({ name }) => brokerUserOf(namespace, name)).join(', ');
  throw new Error(
    `MUSTER_AMQP_URL has no URL for ${missing}, and an agent's user serves no other agent or namespace. ` +
      `Add what "muster agents credentials" prints for each, after a comma, or set MUSTER_NAMESPACE if it is not "${namespace}".`,
  );
}
