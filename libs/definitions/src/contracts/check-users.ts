import { canonicalJson, type Mistake } from '#contracts';
import type { Catalog } from '../catalog.js';
import type { Field } from '../compile/field.js';
import type { Definition, WorkflowDefinition } from '../definition.js';
import { Meter } from '../meter.js';
import type { Parsed, ParsedDocument } from '../parse-definitions.js';
import { idleFormats, unknownPaths } from './check-schemas.js';
import { unknownFields, unservedSteps } from './check-steps.js';
import { deprecatedInAgent, deprecatedInWorkflow } from './deprecations.js';
import type { Finding } from './finding.js';
import { Hops } from './hops.js';
import { resolveContract } from './lookup.js';
import { reachOf } from './reach.js';
import { sharedModels } from './shared-models.js';
import { unmetTier } from './tiers.js';
import { usageOf } from './usage.js';

/** What the checks need to know of the world. Nothing that depends on an absent one is judged. */
export interface Circumstances {
  hasEncryptionKey?: boolean;
  nowMs?: number;
  /** Whether to suggest a higher tier where nothing demands one. */
  wantsAdvice?: boolean;
}

export interface Remark {
  isMistake: boolean;
  /** Finding a line and column takes a pass over the file, so it is done only for those that are shown. */
  place: () => Mistake;
}

/** Judges definitions in the light of one catalog. */
class Inspector {
  private readonly hops: Hops;
  private readonly meters = { reach: new Meter(), fields: new Meter() };

  constructor(
    private readonly catalog: Catalog,
    private readonly namespace: string,
    private readonly circumstances: Circumstances,
    { limits }: Parsed,
  ) {
    this.hops = new Hops(catalog, limits);
  }

  findingsOn(definition: Definition): Finding[] {
    const all = [...this.inspect(definition)];
    return [...new Map(all.map((finding) => [finding.message, finding])).values()];
  }

  /** What it relies on, each as its kind and name. */
  groundsOf(definition: Definition): string[] {
    if (definition.kind === 'Agent')
      return (definition.serves ?? []).map(
        (one) => `Contract ${resolveContract(this.catalog, one)?.name ?? ''}`,
      );
    if (definition.kind !== 'Workflow') return [];
    const { workflows, tasks } = reachOf(definition, this.catalog, this.meters.reach);
    return [
      ...tasks.flatMap(({ agent, contract }) => [`Contract ${contract?.name ?? ''}`, `Agent ${agent}`]),
      ...Array.from(workflows, ({ name }) => `Workflow ${name}`),
      `Namespace ${this.namespace}`,
    ];
  }

  private *inspect(definition: Definition): Iterable<Finding> {
    if (definition.kind === 'Agent')
      yield* deprecatedInAgent(definition, this.catalog, this.circumstances.nowMs);
    if (definition.kind === 'Workflow') yield* this.inspectWorkflow(definition);
    if (definition.kind !== 'Workflow' && definition.kind !== 'Contract') return;
    yield* unknownPaths(definition, this.meters.fields);
    yield* idleFormats(definition);
    if (!this.meters.fields.isSpent) return;
    const message = `Not all the fields that ${definition.name} names were checked, as that takes too much work. Apply fewer at once, or simplify the schemas.`;
    yield { weight: 'warning', message, path: [] };
  }

  private *inspectWorkflow(workflow: WorkflowDefinition): Iterable<Finding> {
    const { catalog, meters } = this;
    const { nowMs, ...fleet } = this.circumstances;
    const usage = usageOf(workflow, catalog);
    yield* unservedSteps(workflow.name, usage, catalog);
    yield* sharedModels(workflow, catalog);
    yield* unknownFields(workflow, usage, meters.fields);
    yield* deprecatedInWorkflow(workflow.name, usage, catalog, nowMs);
    const setting = { catalog, namespace: catalog.Namespace.get(this.namespace), ...fleet };
    yield* unmetTier(
      workflow,
      reachOf(workflow, catalog, meters.reach),
      this.hops.in(workflow.root),
      setting,
    );
  }
}

function fieldWith(text: string, field: Field): Field | undefined {
  if (field.value === text) return field;
  for (const part of [...field.items, ...field.members.map(([, member]) => member)]) {
    const found = fieldWith(text, part);
    if (found) return found;
  }
  return undefined;
}

function placeIn(document: Field, { path, text, message }: Finding): Mistake {
  const field = document.at(...path);
  return ((text === undefined ? undefined : fieldWith(text, field)) ?? field).mistake(message);
}

const identityOf = ({ kind, name }: Definition): string => `${kind} ${name}`;

/**
 * Judges the new documents, and then the agents and workflows that stay and rely on one that has changed. What is
 * new about those is laid at the door of that document. Throws `OutOfWork`.
 */
export function* remarksOn(
  parsed: Parsed,
  catalogs: { before: Catalog; after: Catalog },
  namespace: string,
  circumstances: Circumstances,
): Iterable<Remark> {
  const before = new Inspector(catalogs.before, namespace, circumstances, parsed);
  const after = new Inspector(catalogs.after, namespace, circumstances, parsed);
  const changed = new Map<string, ParsedDocument>();
  for (const document of parsed.documents) {
    const { definition, field } = document;
    const isChanged =
      canonicalJson(catalogs.before[definition.kind].get(definition.name)) !== canonicalJson(definition);
    if (isChanged) changed.set(identityOf(definition), document);
    for (const finding of after.findingsOn(definition)) {
      const isMistake = finding.weight === 'mistake' || (finding.weight === 'sunset' && isChanged);
      yield { isMistake, place: () => placeIn(field, finding) };
    }
  }
  if (changed.size === 0) return;
  const given = new Set(parsed.definitions);
  for (const kept of [...catalogs.after.Agent.values(), ...catalogs.after.Workflow.values()]) {
    if (given.has(kept)) continue;
    const grounds = new Set([...after.groundsOf(kept), ...before.groundsOf(kept)]);
    const causes = [...grounds].flatMap((ground) => changed.get(ground) ?? []);
    const [first] = causes;
    if (!first) continue;
    const known = new Set(before.findingsOn(kept).map(({ message }) => message));
    for (const { weight, message } of after.findingsOn(kept).filter((one) => !known.has(one.message))) {
      const { field } = causes.find(({ definition }) => message.includes(definition.name)) ?? first;
      yield { isMistake: weight === 'mistake', place: () => field.at('name').mistake(message) };
    }
  }
}
