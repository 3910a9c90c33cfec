import { MAX_CASES } from '#contracts';
import type { NamespaceDefinition } from '../definition.js';
import { map, type Reader } from './field.js';
import { share, whole } from './readers.js';

const DEFAULTS = { minCases: 1, minSuccess: 1 };

const terms = map((keys) => ({
  minCases: keys.optional('minCases', whole(1, MAX_CASES)) ?? DEFAULTS.minCases,
  minSuccess: keys.optional('minSuccess', share) ?? DEFAULTS.minSuccess,
}));

export const validationDemand: Reader<NamespaceDefinition['requireValidation']> = (field) => {
  if (typeof field.value === 'boolean') return field.value ? DEFAULTS : undefined;
  return field.isMap ? terms(field) : field.expected('true, false or { minCases, minSuccess }', DEFAULTS);
};
