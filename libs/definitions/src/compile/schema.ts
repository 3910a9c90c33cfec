import type { Json } from '#contracts';
import { SchemaFlaw } from '../schemas/flaw.js';
import { checkSchema } from '../schemas/schema.js';
import type { Reader } from './field.js';

export const schema: Reader<Json> = (field) => {
  try {
    // Once the meter is spent, that is the one mistake to report.
    if (!field.reading.meter.isSpent) checkSchema(field.value, field.reading.meter);
  } catch (error) {
    if (!(error instanceof SchemaFlaw)) throw error;
    const stop = /[.?]$/.test(error.message) ? '' : '.';
    field.at(...error.path).report(`Invalid schema: ${error.message}${stop}`);
  }
  return field.value;
};
