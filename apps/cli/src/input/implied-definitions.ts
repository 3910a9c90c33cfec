import { canonicalJson, type Limits, Refusal } from '#contracts';
import { type Definition, parseDefinitions } from '#definitions';
import { type Agent, type DefinitionFile, everyItem, type MusterClient } from '#sdk';
import { CliError } from '../errors.js';

const servedBy = ({ contract }: Agent): string | undefined =>
  contract && `${contract.name}@${contract.version}`;

export function definitionsIn(files: DefinitionFile[], limits: Limits): Definition[] {
  const parsed = parseDefinitions(files, limits);
  if (parsed instanceof Refusal) throw parsed;
  return parsed.definitions;
}

/** The agents that no file defines. Where one does, it has the last word, and must agree with the module. */
export function bareAgents(agents: Agent[], definitions: Definition[]): Agent[] {
  const defined = new Map(
    definitions.flatMap((one) => (one.kind === 'Agent' ? [[one.name, one.serves ?? []]] : [])),
  );
  for (const agent of agents) {
    const [served, listed] = [servedBy(agent), defined.get(agent.name)];
    if (!served || !listed || listed.some((reference) => `${served}.`.startsWith(`${reference}.`))) continue;
    const message = `The module of the agent "${agent.name}" has the contract ${served}, but its Agent document doesn't serve it. Add "serves: [${served}]" there.`;
    throw new CliError('invalid-definition', message);
  }
  return agents.filter(({ name }) => !defined.has(name));
}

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
        serves: servedBy(agent),
      }),
    ),
  ];
}
