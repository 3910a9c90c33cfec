import { parseSensitivePath } from '../contracts/field-path.js';
import { CONTRACT_NAME, CONTRACT_REFERENCE, majorOf, VERSION } from '../contracts/versions.js';
import type { ContractDefinition, Deprecation } from '../definition.js';
import { compact, map, type Keys, type Reader } from './field.js';
import { atMost, flag, matching, setOf, share, text } from './readers.js';
import { schema } from './schema.js';

const MAX_PATHS = 100;

export const contractName = matching(
  CONTRACT_NAME,
  'a name of up to 63 lowercase letters, digits, hyphens and dots, such as ticket.triage',
);

const version = matching(VERSION, 'a version of three numbers, such as 1.0.0');
const nameAndVersion = matching(
  CONTRACT_REFERENCE,
  'a contract and its version, such as ticket.triage@1 or ticket.triage@1.2.0',
);

/** Such as `ticket.triage@1`, which `checkDefinitions` looks up. */
export const contractReference: Reader<string> = (field) => {
  const name = nameAndVersion(field);
  field.reading.references.push({ kind: 'Contract', name, field });
  return name;
};

export const servedContracts: Reader<string[]> = (field) => {
  const references = setOf(contractReference)(field);
  const majors = new Set<string>();
  for (const major of references.filter(Boolean).map(majorOf)) {
    if (majors.has(major))
      field.report(`It names ${major} twice. Keep the higher version: it serves the lower ones too.`);
    majors.add(major);
  }
  return references;
};

const fieldPath =
  (...roots: string[]): Reader<string> =>
  (field) =>
    typeof field.value === 'string' && roots.includes(parseSensitivePath(field.value)?.[0] ?? '')
      ? field.value
      : field.expected(
          `a path in ${roots.join(' or ')}, such as input.customer.email, with .* for every item or key`,
          '',
        );

export const fieldPaths = (...roots: string[]): Reader<string[]> =>
  atMost(MAX_PATHS, setOf(fieldPath(...roots)));

const declaration = map((keys) =>
  compact({
    required: keys.optional('required', flag),
    minConfidence: keys.optional('minConfidence', share),
  }),
);

/** `Date` would take February 30 for a day in March. */
const day: Reader<string> = (field) => {
  const { value } = field;
  const startMs = typeof value === 'string' && /^\d{4}-\d\d-\d\d$/.test(value) ? Date.parse(value) : NaN;
  return !Number.isNaN(startMs) && new Date(startMs).toISOString().slice(0, 10) === value
    ? value
    : field.expected('a date such as 2030-06-30', '');
};

const deprecation = map((keys) =>
  compact<Deprecation>({
    field: keys.optional('field', fieldPath('input', 'output')),
    sunset: keys.required('sunset', day),
    note: keys.optional('note', text),
  }),
);

const deprecations: Reader<Deprecation[]> = atMost(MAX_PATHS, (field) =>
  field.items.length > 0 ? field.items.map(deprecation) : [deprecation(field)],
);

export function contract(keys: Keys, name: string): ContractDefinition {
  const ownVersion = keys.required('version', version);
  return {
    kind: 'Contract',
    name: name && ownVersion && `${name}@${ownVersion}`,
    contract: name,
    version: ownVersion,
    description: keys.optional('description', text),
    financial: keys.optional('financial', flag) || undefined,
    input: keys.optional('input', schema),
    output: keys.optional('output', schema),
    declaration: keys.optional('declaration', declaration),
    sensitive: keys.optional('sensitive', fieldPaths('input', 'output'))?.sort(),
    deprecated: keys.optional('deprecated', deprecations),
  };
}
