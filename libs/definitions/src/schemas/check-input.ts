import { LRUCache } from 'lru-cache';
import { Refusal, type Json } from '#contracts';
import type { WorkflowDefinition } from '../definition.js';
import { Meter } from '../meter.js';
import { formatPath } from '../path.js';
import { SchemaFlaw } from './flaw.js';
import { compileSchema, type Validator } from './schema.js';

/** By the schema's text, so that a catalog that is loaded again compiles nothing. */
const validators = new LRUCache<string, Validator>({
  max: 500,
  maxSize: 2_000_000,
  sizeCalculation: (_validator, text) => text.length,
});

/** A contract's schemas are on the path of each task, so each is written out once. */
const texts = new WeakMap<object, string>();

function textOf(schema: Json): string {
  if (typeof schema !== 'object' || schema === null) return JSON.stringify(schema);
  let text = texts.get(schema);
  if (text === undefined) texts.set(schema, (text = JSON.stringify(schema)));
  return text;
}

function validatorOf(schema: Json): Validator {
  const text = textOf(schema);
  let validator = validators.get(text);
  if (!validator) validators.set(text, (validator = compileSchema(schema, new Meter())));
  return validator;
}

/** Where and how a value breaks a schema. `place` names the value. Throws a `SchemaFlaw` for an invalid schema. */
export function misfitOf(
  schema: Json,
  value: Json,
  place: string,
): { path: string; message: string } | undefined {
  const flaw = validatorOf(schema)(value, new Meter());
  if (!flaw) return undefined;
  const path = formatPath([place, ...flaw.path]);
  return { path, message: `${path} ${flaw.message}.` };
}

/** Why this is no valid schema, if it isn't. */
export function flawInSchema(schema: Json): string | undefined {
  try {
    validatorOf(schema);
    return undefined;
  } catch (error) {
    if (error instanceof SchemaFlaw) return error.message;
    throw error;
  }
}

/** Checks a run's input against its workflow's schema. The input is never changed. */
export function checkInput(workflow: WorkflowDefinition, input: Json): Refusal | undefined {
  const misfit = workflow.input === undefined ? undefined : misfitOf(workflow.input, input, 'input');
  if (!misfit) return undefined;
  const message = `The input does not fit the workflow "${workflow.name}": ${misfit.message}`;
  return new Refusal('invalid-input', message, { errors: [misfit] });
}
