import { type Limits, Refusal } from '#contracts';
import { type Definition, parseDefinitions } from '#definitions';
import type { Agent, DefinitionFile } from '#sdk';
import { servedBy } from '#sdk/internal';
import { CliError } from '../errors.js';

export { impliedFiles, newToFleet } from '#sdk/internal';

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
