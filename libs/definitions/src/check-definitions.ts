import { didYouMean, Refusal, type Mistake } from '#contracts';
import { type Catalog, definitionsOf, withDefinitions } from './catalog.js';
import { collectMistakes } from './compile/mistakes.js';
import { unfitRoutes } from './contracts/check-routes.js';
import { remarksOn, type Circumstances, type Remark } from './contracts/check-users.js';
import { versionMistakes } from './contracts/check-versions.js';
import { listed } from './contracts/finding.js';
import { contractsIn, resolveContract } from './contracts/lookup.js';
import type { Definition } from './definition.js';
import { OutOfWork } from './meter.js';
import { formatCycle, orderOrCycle } from './order.js';
import type { Parsed, ParsedDocument } from './parse-definitions.js';
import { checkInput } from './schemas/check-input.js';
import { rosterOf, stepsWithin } from './step.js';

const MAX_WARNINGS = 100;
const MAX_VERSIONS_SHOWN = 10;

/** `catalog` is as it would be with the new documents applied. */
type Check = (documents: ParsedDocument[], catalog: Catalog, namespace: string) => Iterable<Mistake>;

function hintAtContract(catalog: Catalog, reference: string): string {
  const [name = ''] = reference.split('@');
  const known = contractsIn(catalog);
  const versions = known.filter(({ contract }) => contract === name).map(({ version }) => version);
  return versions.length > 0
    ? ` Its versions are ${listed(versions.reverse(), MAX_VERSIONS_SHOWN)}.`
    : didYouMean(
        name,
        known.map(({ contract }) => contract),
      );
}

const unknownNames: Check = function* (documents, catalog) {
  for (const { kind, name, field } of documents.flatMap((document) => document.references)) {
    if (kind === 'Contract' ? resolveContract(catalog, name) : catalog[kind].has(name)) continue;
    const nearest =
      kind === 'Contract' ? hintAtContract(catalog, name) : didYouMean(name, catalog[kind].keys());
    const hint = nearest || ` Define it in a document of kind ${kind}.`;
    yield field.mistake(
      `Unknown ${kind === 'RateLimit' ? 'rate limit' : kind.toLowerCase()} "${name}".${hint}`,
    );
  }
};

const workflowCycles: Check = function* (documents, catalog) {
  const workflows = documents.filter(({ definition }) => definition.kind === 'Workflow');
  const { cycle } = orderOrCycle(
    workflows.map(({ definition }) => definition.name),
    (name) => {
      const root = catalog.Workflow.get(name)?.root;
      return root ? stepsWithin(root).flatMap((step) => (step.kind === 'child' ? [step.workflow] : [])) : [];
    },
  );
  if (!cycle) return;
  const callees = new Map(cycle.slice(0, -1).map((caller, at) => [caller, cycle[at + 1]]));
  const [call] = workflows.flatMap(({ definition, references }) =>
    references.filter(({ kind, name }) => kind === 'Workflow' && name === callees.get(definition.name)),
  );
  if (call) yield call.field.mistake(`These workflows call each other in a cycle: ${formatCycle(cycle)}.`);
};

const sharedAgents: Check = function* (documents, catalog) {
  const boundaries = documents.filter(({ definition }) => definition.kind === 'Boundary');
  const replaced = new Set(boundaries.map(({ definition }) => definition.name));
  const kept = [...catalog.Boundary.values()].filter(({ name }) => !replaced.has(name));
  const homes = new Map(kept.flatMap(({ name, agents }) => agents.map((agent) => [agent, name])));
  for (const { definition, references } of boundaries) {
    for (const { name: agent, field } of references) {
      const home = homes.get(agent) ?? definition.name;
      homes.set(agent, home);
      if (home === definition.name) continue;
      yield field.mistake(
        `The agent "${agent}" is in the boundary "${home}" already, and can be in only one.`,
      );
    }
  }
};

const foreignNamespaces: Check = function* (documents, _catalog, namespace) {
  for (const { definition, field } of documents) {
    if (definition.kind !== 'Namespace' || definition.name === namespace) continue;
    yield field
      .at('name')
      .mistake(`This is being applied to the namespace "${namespace}", and must bear that name.`);
  }
};

const unfitScheduleInputs: Check = function* (documents, catalog) {
  for (const { definition, field } of documents) {
    if (definition.kind !== 'Schedule') continue;
    const workflow = catalog.Workflow.get(definition.workflow ?? '');
    const refusal = workflow && checkInput(workflow, definition.input);
    if (refusal) yield field.at('input').mistake(refusal.message);
  }
};

/** An advisor is only ever consulted. The clash may come from either side, so all of the catalog is looked at. */
const busyAdvisors: Check = function* (documents, catalog) {
  const advisors = new Set([...catalog.Agent.values()].flatMap(({ advisor }) => advisor ?? []));
  if (advisors.size === 0) return;
  const mentions = new Map(
    documents.flatMap(({ references }) => references.map((one) => [one.name, one.field])),
  );
  for (const definition of definitionsOf(catalog)) {
    for (const name of reachedBy(definition).filter((agent) => advisors.has(agent))) {
      const clash = `"${name}" is an advisor, so it can be on no roster and can't be messaged, yet the ${definition.kind} "${definition.name}" would have it so.`;
      const field = mentions.get(name) ?? documents.find((one) => one.definition === definition)?.field;
      if (field) yield field.mistake(clash);
    }
  }
};

/** The agents that a definition puts on a roster, or lets messages reach. */
function reachedBy(definition: Definition): string[] {
  if (definition.kind === 'Agent')
    return [...(definition.roster ?? []), ...(definition.mailbox ? [definition.name] : [])];
  if (definition.kind === 'Subscription') return definition.agent === undefined ? [] : [definition.agent];
  return definition.kind === 'Workflow'
    ? stepsWithin(definition.root)
        .flatMap(rosterOf)
        .map(({ agent }) => agent)
    : [];
}

const CHECKS = [
  unknownNames,
  workflowCycles,
  sharedAgents,
  busyAdvisors,
  foreignNamespaces,
  unfitScheduleInputs,
  unfitRoutes,
];

/** Definitions that can be applied, and what their author should still hear. */
export interface Inspection {
  definitions: Definition[];
  warnings: Mistake[];
}

function inspectContracts(
  parsed: Parsed,
  before: Catalog,
  after: Catalog,
  namespace: string,
  circumstances: Circumstances,
): Inspection | Refusal {
  const warnings: Remark[] = [];
  const refusal = collectMistakes((report) => {
    for (const mistake of versionMistakes(parsed.documents, before, after)) report(mistake);
    for (const remark of remarksOn(parsed, { before, after }, namespace, circumstances)) {
      if (remark.isMistake) report(remark.place());
      else warnings.push(remark);
    }
  });
  if (refusal) return refusal;
  const rest =
    warnings.length > MAX_WARNINGS ? [{ message: `And ${warnings.length - MAX_WARNINGS} more.` }] : [];
  const shown = warnings.slice(0, MAX_WARNINGS).map(({ place }) => place());
  return { definitions: parsed.definitions, warnings: [...shown, ...rest] };
}

/** Checks new definitions against each other and the namespace's catalog. It can be repeated with a newer catalog. */
export function inspectDefinitions(
  parsed: Parsed,
  catalog: Catalog,
  namespace: string,
  circumstances: Circumstances = {},
): Inspection | Refusal {
  const merged = withDefinitions(catalog, parsed.definitions);
  const total = definitionsOf(merged).length;
  const limit = parsed.limits.maxDefinitions;
  if (total > limit && total > definitionsOf(catalog).length) {
    const message = `The namespace would hold ${total} definitions, over the limit of ${limit}.`;
    return new Refusal('limit-exceeded', message, { limit });
  }
  const refusal = collectMistakes((report) => {
    for (const check of CHECKS)
      for (const mistake of check(parsed.documents, merged, namespace)) report(mistake);
  });
  try {
    // With a name unknown, what follows from it would only be noise.
    return refusal ?? inspectContracts(parsed, catalog, merged, namespace, circumstances);
  } catch (error) {
    if (!(error instanceof OutOfWork)) throw error;
    return new Refusal('limit-exceeded', `The workflows' tiers can't be checked: ${error.message}.`);
  }
}

/** For those that have no one to warn. */
export function checkDefinitions(...args: Parameters<typeof inspectDefinitions>): Definition[] | Refusal {
  const inspection = inspectDefinitions(...args);
  return inspection instanceof Refusal ? inspection : inspection.definitions;
}
