import { canonicalJson, type Mistake } from '#contracts';
import type { Catalog } from '../catalog.js';
import type { Field } from '../compile/field.js';
import type { ContractDefinition } from '../definition.js';
import { Meter } from '../meter.js';
import type { ParsedDocument } from '../parse-definitions.js';
import { breachesBetween, type Breach } from './breaches.js';
import { isWithin } from './field-path.js';
import { listed } from './finding.js';
import { contractsIn } from './lookup.js';
import { usersByVersion, type Users } from './users.js';
import { majorOf } from './versions.js';

const FIXED = ['input', 'output', 'declaration', 'sensitive', 'financial'] as const;
const MAX_NAMED = 10;

function* edits(known: ContractDefinition, given: ContractDefinition, field: Field): Iterable<Mistake> {
  for (const key of FIXED.filter((one) => canonicalJson(known[one]) !== canonicalJson(given[one]))) {
    yield field
      .at(key)
      .mistake(
        `${known.name} exists with another "${key}", and a version is immutable: only its description and deprecation can change. Give the change a new version.`,
      );
  }
}

function whomItBreaks(users: Users[], { key, keys }: Breach): string {
  const overlaps = (read: string[]) => keys && (isWithin(read, keys) || isWithin(keys, read));
  const readers = users.flatMap(({ reads }) =>
    reads.filter((read) => key === 'output' && overlaps(read.keys)),
  );
  const named = ({ workflow, step }: Users['steps'][number]) =>
    `${workflow} (${step ? `step ${step}` : 'output'})`;
  const groups = Object.entries({
    'The field is read by': readers.map(named),
    'The contract is used by': users.flatMap(({ steps }) => steps).map(named),
    'It is served by': users.flatMap(({ agents }) => agents),
  });
  return groups
    .flatMap(([how, names]) => (names.length > 0 ? `${how} ${listed(names, MAX_NAMED)}.` : []))
    .join(' ');
}

/** Each new version against its neighbours in its major. Fitting is transitive, so that covers all the others. */
export function* versionMistakes(
  documents: ParsedDocument[],
  before: Catalog,
  after: Catalog,
): Iterable<Mistake> {
  const added = new Map<string, Field>();
  for (const { definition, field } of documents) {
    if (definition.kind !== 'Contract') continue;
    const known = before.Contract.get(definition.name);
    if (known) yield* edits(known, definition, field);
    else added.set(definition.name, field);
  }
  const versions = added.size > 0 ? contractsIn(after) : [];
  const meter = new Meter();
  let users: [ContractDefinition, Users][] | undefined;
  for (const [at, later] of versions.entries()) {
    const [earlier, major] = [versions[at - 1], majorOf(later.name)];
    const field =
      earlier && majorOf(earlier.name) === major && (added.get(later.name) ?? added.get(earlier.name));
    if (!field) continue;
    for (const breach of breachesBetween(earlier, later, meter)) {
      users ??= [...usersByVersion(after)];
      const affected = users.filter(([{ name }]) => majorOf(name) === major).map(([, its]) => its);
      const sentences = [
        `${later.name} is a breaking change from ${earlier.version}: ${breach.cause}`,
        whomItBreaks(affected, breach),
        breach.way ?? 'Such a change needs a new major version.',
      ];
      yield field.at(breach.key).mistake(sentences.filter(Boolean).join(' '));
    }
  }
}
