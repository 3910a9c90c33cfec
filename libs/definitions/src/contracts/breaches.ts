import { type Meter, OutOfWork } from '../meter.js';
import type { Gap } from '../compatibility/proof.js';
import { gapBetween } from '../compatibility/subset.js';
import type { ContractDefinition } from '../definition.js';
import { formatPath } from '../path.js';
import { EVERY, isWithin } from './field-path.js';

/** One way in which a later version can't stand in for an earlier one. */
export interface Breach {
  /** The key of the contract that differs. */
  key: 'input' | 'output' | 'declaration' | 'sensitive' | 'financial';
  /** For a schema, the field within it. */
  keys?: string[];
  cause: string;
  /** How to get the same end within the major. */
  way?: string;
}

const WAYS: Record<string, string | undefined> = {
  'input wide':
    'The earlier input is open, so callers may be sending anything under that name. List the field with no constraints ({}), or close the input ("additionalProperties: false", or z.strictObject) in the next major, whose later versions can then add typed fields.',
  'output narrow':
    'The earlier output is closed, which promises that there are no other fields. Leave it open (no "additionalProperties: false") in the next major, whose later versions can then add fields.',
};

function describe(side: string, gap: Gap, narrow: string, wide: string): string {
  const field = formatPath([side, ...gap.path]).replaceAll(`["${EVERY}"]`, `.${EVERY}`);
  return gap.isUnproven
    ? `${field} of ${narrow} may ${gap.may} in ${wide}, for all that can be proven.`
    : `${field} may ${gap.may} in ${narrow}, but not in ${wide}.`;
}

function* schemaBreach(
  key: 'input' | 'output',
  narrow: ContractDefinition,
  wide: ContractDefinition,
  meter: Meter,
): Iterable<Breach> {
  try {
    const gap = gapBetween(narrow[key] ?? true, wide[key] ?? true, meter);
    if (!gap) return;
    const cause = describe(key, gap, narrow.version, wide.version);
    yield { key, keys: gap.path.map(String), cause, way: WAYS[`${key} ${gap.onlyNamedBy ?? ''}`] };
  } catch (error) {
    if (!(error instanceof OutOfWork)) throw error;
    const way = 'Apply fewer versions at once, or simplify the schema.';
    yield { key, cause: `their ${key} schemas can't be compared, as ${error.message}.`, way };
  }
}

/** Inputs may only widen, outputs only narrow, and what is promised of a result or of its data only grow. */
export function* breachesBetween(
  earlier: ContractDefinition,
  later: ContractDefinition,
  meter: Meter,
): Iterable<Breach> {
  yield* schemaBreach('input', earlier, later, meter);
  yield* schemaBreach('output', later, earlier, meter);
  const lost = (what: string) => `${what} in ${earlier.version}, but not in ${later.version}.`;
  const { required, minConfidence = 0 } = earlier.declaration ?? {};
  if (required && !later.declaration?.required)
    yield { key: 'declaration', cause: lost('a declaration is required') };
  if (minConfidence > (later.declaration?.minConfidence ?? 0))
    yield { key: 'declaration', cause: lost(`declaration.minConfidence is at least ${minConfidence}`) };
  for (const path of earlier.sensitive ?? []) {
    if (!later.sensitive?.some((kept) => isWithin(path.split('.'), kept.split('.'))))
      yield { key: 'sensitive', cause: lost(`${path} is sensitive`) };
  }
  if (earlier.financial && !later.financial) yield { key: 'financial', cause: lost('it is financial') };
}
