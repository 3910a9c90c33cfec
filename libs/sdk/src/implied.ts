import { canonicalJson } from '#contracts';
import { type DefinitionFile, everyItem, type MusterClient } from './client/index.js';
import type { Agent } from './define-agent.js';

export const servedBy = ({ contract }: Agent): string | undefined =>
  contract && `${contract.name}@${contract.version}`;

/** Less those that the fleet knows with their contracts: one may have been given a ceiling, which must stay. */
export async function newToFleet(client: MusterClient, bare: Agent[]): Promise<Agent[]> {
  const known = new Set<string>();
  for await (const { kind, name } of everyItem((after) => client.definitions({ after })))
    if (kind === 'Agent') known.add(name);
  for await (const { name, servedBy: agents } of everyItem((after) => client.contracts({ after })))
    for (const agent of agents) known.add(`${agent} ${name}`);
  return bare.filter((agent) => !known.has([agent.name, servedBy(agent)].filter(Boolean).join(' ')));
}

/** What agents in code stand for: the contracts of them all, and an Agent for each of the `bare`. */
export function impliedFiles(agents: Agent[], bare: Agent[]): DefinitionFile[] {
  const fileOf = ({ name }: Agent, document: object) => ({
    file: `the module of ${name}`,
    text: JSON.stringify(document),
  });
  const contracts = agents.flatMap((agent) =>
    agent.contract
      ? [[canonicalJson(agent.contract), fileOf(agent, { kind: 'Contract', ...agent.contract })] as const]
      : [],
  );
  return [
    ...new Map(contracts).values(),
    ...bare.map((agent) =>
      fileOf(agent, {
        kind: 'Agent',
        name: agent.name,
        description: agent.description,
        model: agent.model,
        serves: servedBy(agent),
      }),
    ),
  ];
}
