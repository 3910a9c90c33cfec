import { isObject, messageOf, quoted, type Json, type JsonObject } from '#contracts';
import { type Meter, OutOfWork } from '../meter.js';
import { pathToKey } from '../path.js';
import { checkAgainstDraft } from './drafts.js';
import { SchemaFlaw } from './flaw.js';
import { restate } from './restate.js';
import { countSubschemas, Validators } from './validators.js';

const MAX_SCHEMA_BYTES = 64 * 1024;

/** Ajv nests the code of each subschema in that of the one before, and overflows the stack at some thousands. */
const MAX_SUBSCHEMAS = 1000;

const UNCHECKABLE = "can't be checked: ";
const TOO_DEEP = 'its references lead too deep';

export type Validator = (value: Json, meter: Meter) => SchemaFlaw | undefined;

function checkAsWritten(schema: JsonObject): void {
  const bytes = Buffer.byteLength(JSON.stringify(schema));
  if (bytes > MAX_SCHEMA_BYTES) {
    throw new SchemaFlaw(`it is ${bytes} bytes, over the limit of ${MAX_SCHEMA_BYTES} bytes`);
  }
  const parts = countSubschemas(schema);
  if (parts > MAX_SUBSCHEMAS)
    throw new SchemaFlaw(`it has ${parts} parts, over the limit of ${MAX_SUBSCHEMAS}`);
  // Ajv would answer the first with a promise, which looks like "valid", and would skip the second.
  for (const key of ['$async', '__proto__']) {
    const path = pathToKey(schema, key);
    if (path) throw new SchemaFlaw(`${quoted(key)} is not supported in a schema`, path);
  }
  checkAgainstDraft(schema);
}

function build(source: Json, compileMeter: Meter): Validator {
  if (isObject(source)) checkAsWritten(source);
  const schema = restate(source);
  const validators = new Validators([schema], compileMeter);
  validators.compile(schema.root);
  return (value, meter) => {
    validators.meter = meter;
    try {
      return validators.flawIn(schema.root, value);
    } catch (error) {
      return new SchemaFlaw(`${UNCHECKABLE}${error instanceof OutOfWork ? error.message : TOO_DEEP}`);
    }
  };
}

/** Throws a `SchemaFlaw` if the schema is not valid. A `$ref` reaches only into the schema itself. */
export function compileSchema(source: Json, meter: Meter): Validator {
  try {
    return build(source, meter);
  } catch (error) {
    if (error instanceof SchemaFlaw) throw error;
    if (error instanceof RangeError) throw new SchemaFlaw(TOO_DEEP);
    if (error instanceof OutOfWork)
      throw new SchemaFlaw(`with the schemas before it, ${error.message} to compile. Apply fewer at once`);
    throw new SchemaFlaw(messageOf(error).slice(0, 300));
  }
}

/** Compiles the schema and tries it on a value of each type, which shows up references that multiply. */
export function checkSchema(schema: Json, meter: Meter): void {
  const validate = compileSchema(schema, meter);
  for (const sample of [null, true, 0, '', [], {}]) {
    const message = validate(sample, meter)?.message;
    if (message?.startsWith(UNCHECKABLE)) throw new SchemaFlaw(message.slice(UNCHECKABLE.length));
  }
}
