import {
  isObject,
  type Json,
  type JsonObject,
  NAME,
  type Playbook,
  PLAYBOOK_FORMAT,
  quoted,
  Refusal,
  sha256,
} from '#contracts';
import { type ContractDefinition, type Definition, type Parsed, reachIn } from '#definitions';
import { planFor } from '../kernel/plan.js';
import { present } from '../kernel/present.js';
import type { Policy } from '../policy/policy.js';

/** Workflows as they were written, by name. What is compiled can't be checked again elsewhere, or read by a person. */
export type Documents = Readonly<Record<string, JsonObject>>;

export const workflowDocuments = ({ documents }: Parsed, among: ReadonlySet<Definition>): Documents =>
  Object.fromEntries(
    documents.flatMap(({ definition, field }) =>
      definition.kind === 'Workflow' && among.has(definition)
        ? [[definition.name, field.value as JsonObject]]
        : [],
    ),
  );

/** The order of keys counts, since agents receive a template's keys in that order. */
const hashOf = (content: object): string => sha256(JSON.stringify(content));

const documentOf = ({ kind, name, contract, ...terms }: ContractDefinition): JsonObject => ({
  kind,
  name: contract,
  ...terms,
});

const byName = (one: { name: string }, other: { name: string }): number => (one.name < other.name ? -1 : 1);

/** It holds no time and no origin, so the same definitions always give the same hash. */
export function playbookOf({ catalog, documents }: Policy, workflow: string): Playbook | Refusal {
  const plan = planFor(catalog, { workflow });
  if (plan instanceof Refusal) return plan;
  const { workflows, contracts, agents } = reachIn(catalog, plan.workflow(workflow));
  const content: Omit<Playbook, 'hash'> = {
    format: PLAYBOOK_FORMAT,
    workflow,
    documents: [
      ...contracts.toSorted(byName).map(documentOf),
      ...workflows.toSorted(byName).map(({ name }) => present(documents[name], `document of ${name}`)),
    ],
    agents: agents.toSorted(byName).map(({ name, description, serves }) => ({ name, description, serves })),
  };
  return { ...content, hash: hashOf(content) };
}

const isObjects = (value: Json | undefined): value is JsonObject[] =>
  Array.isArray(value) && value.every(isObject);

/** Whoever changes a playbook can hash it anew, so only an `expected` hash that came another way proves its origin. */
export function verifyPlaybook(value: Json | undefined, expected: string | undefined): Playbook | Refusal {
  if (!isObject(value) || value.format !== PLAYBOOK_FORMAT)
    return new Refusal('invalid-request', `This is no playbook: its "format" must be "${PLAYBOOK_FORMAT}".`);
  const { hash, ...content } = value;
  const actual = hashOf(content);
  if (actual !== hash)
    return new Refusal(
      'seal-broken',
      'The playbook has been changed since it was exported: its hash does not match.',
    );
  if (expected !== undefined && actual !== expected)
    return new Refusal('seal-broken', `The playbook's hash is ${actual}, and not ${quoted(expected)}.`);
  const { workflow, documents, agents } = content;
  const isWhole =
    typeof workflow === 'string' &&
    NAME.test(workflow) &&
    isObjects(agents) &&
    isObjects(documents) &&
    documents.some(({ kind, name }) => kind === 'Workflow' && name === workflow);
  if (!isWhole) return new Refusal('invalid-request', 'A playbook needs its workflow, documents and agents.');
  // It must not bring a webhook, a schedule or a wider grant for an agent along.
  if (documents.some(({ kind }) => kind !== 'Workflow' && kind !== 'Contract'))
    return new Refusal('invalid-request', 'A playbook can hold only workflows and contracts.');
  return value as unknown as Playbook;
}
