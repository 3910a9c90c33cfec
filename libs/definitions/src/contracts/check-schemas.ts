import { isObject, quoted, type Json } from '#contracts';
import type { ContractDefinition, WorkflowDefinition } from '../definition.js';
import type { Meter } from '../meter.js';
import { ASSERT_FORMAT, assertsFormats } from '../schemas/drafts.js';
import { Places } from '../schemas/places.js';
import type { Finding } from './finding.js';
import { absenceOf, describeAbsence } from './presence.js';

type Owner = ContractDefinition | WorkflowDefinition;

const SIDES = ['input', 'output'] as const;

const schemaOf = (owner: Owner, side: string): Json | undefined =>
  side === 'input' ? owner.input : owner.kind === 'Contract' ? owner.output : undefined;

/** A misspelt `sensitive` path would leave the real field in the clear. */
export function* unknownPaths(owner: Owner, meter: Meter): Iterable<Finding> {
  const paths = {
    sensitive: owner.sensitive === 'all' ? [] : (owner.sensitive ?? []),
    deprecated: owner.kind === 'Contract' ? (owner.deprecated ?? []).flatMap(({ field }) => field ?? []) : [],
  };
  for (const [key, texts] of Object.entries(paths)) {
    for (const text of texts) {
      const [side = '', ...keys] = text.split('.');
      const absence = absenceOf(schemaOf(owner, side), keys, meter);
      if (!absence) continue;
      const message = `${quoted(text)} is marked ${key}, but the schema of ${owner.name} ${describeAbsence(absence, side, keys)}`;
      yield { weight: absence.isCertain ? 'mistake' : 'warning', message, path: [key], text };
    }
  }
}

/** Whoever writes a format with no pattern beside it most likely expects it to be checked. */
export function* idleFormats(owner: Owner): Iterable<Finding> {
  for (const side of SIDES) {
    const root = schemaOf(owner, side);
    if (!isObject(root) || ASSERT_FORMAT in root || assertsFormats(root)) continue;
    const idle = new Places(root).all.find(
      ({ schema }) => isObject(schema) && 'format' in schema && !('pattern' in schema),
    );
    const message = `In JSON Schema 2020-12 a format is only a note. Put "${ASSERT_FORMAT}: true" at this schema's root to have it checked, or false to leave it so.`;
    if (idle) yield { weight: 'warning', message, path: [side, ...idle.path, 'format'] };
  }
}
