import type { Mistake } from '../errors.js';
import { isObject, type Json } from '../json.js';
import { type ImportRequest, MAX_CASES, type ValidationCase, type ValidationRequest } from '../playbook.js';
import { integer, KEY, listOf, number, PLAIN_NAME, POSITIVE_DURATION, type Rule } from './rules.js';
import { mistakeIn, Opaque, Optional, Required, ShapeReader } from './shape.js';

const MAX_FILES = 1000;

const FILE: Rule = {
  expected: 'an object with a file and a text',
  accepts: (value) => isObject(value) && KEY.accepts(value.file) && typeof value.text === 'string',
};

const CASES: Rule = {
  expected: `an array of 1 to ${MAX_CASES} cases`,
  accepts: (value) => Array.isArray(value) && value.length >= 1 && value.length <= MAX_CASES,
};

const CASE: Rule = { expected: 'an object with an input', accepts: isObject };

export class ExportShape {
  @Required(PLAIN_NAME) workflow!: string;
}

export class ImportShape implements ImportRequest {
  @Opaque() playbook!: Json;
  @Optional(KEY) hash?: string;
  @Optional(listOf(FILE, MAX_FILES)) files?: ImportRequest['files'];
}

class CaseShape implements ValidationCase {
  @Optional(KEY) name?: string;
  @Opaque() input!: Json;
  @Opaque() expect?: Json;
}

export class ValidationShape implements ValidationRequest {
  @Required(PLAIN_NAME) workflow!: string;
  @Required(CASES) cases!: ValidationCase[];
  @Optional(POSITIVE_DURATION) timeout?: string;
  @Optional(number(0, 1)) minSuccess?: number;
  @Optional(number(0, Number.MAX_SAFE_INTEGER)) maxCostUsd?: number;
  @Optional(integer(0, Number.MAX_SAFE_INTEGER)) maxTokens?: number;
  @Optional(PLAIN_NAME) against?: string;
  @Optional(KEY) resume?: string;

  /** A misspelt `expect` would let any output pass, so unknown keys are refused. */
  static crossCheck({ cases }: ValidationRequest): Mistake[] {
    const reader = new ShapeReader('refuse');
    cases.forEach((one: unknown, at) => {
      const path = `cases[${at}]`;
      if (isObject(one)) reader.read(CaseShape, one, `${path}.`);
      if (!isObject(one)) reader.mistakes.push(mistakeIn(path, one, CASE));
      else if (one.input === undefined)
        reader.mistakes.push({ path: `${path}.input`, message: `${path}.input is missing.` });
    });
    return reader.mistakes.slice(0, 20);
  }
}
