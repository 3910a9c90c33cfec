import type { ErrorObject, Options, ValidateFunction } from 'ajv';
import { Ajv2020 } from 'ajv/dist/2020.js';
import formats from 'ajv-formats';
import { isObject, quoted, type Json } from '#contracts';
import type { Meter } from '../meter.js';
import { pathOfPointer } from '../path.js';
import { compilePattern, matches } from '../regex.js';
import { SchemaFlaw } from './flaw.js';
import { mendLists, meterKeywords, replaceComparisons, type Fits } from './keywords.js';
import { isPresent, type Keywords, type Plain, type PlainSchema } from './plain.js';
import { replaceUnevaluated } from './unevaluated.js';

/** Compiling is slow: about this many operations for an instance of Ajv, and for each subschema. */
const COMPILE_WORK = { base: 10_000, perSubschema: 3000 };

const OPTIONS: Options = {
  // Without this, `required: [toString]` passes on any object.
  ownProperties: true,
  strict: false,
  logger: false,
  strictNumbers: true,
  meta: false,
  validateSchema: false,
  inlineRefs: false,
  loopRequired: 20,
  // Ajv would otherwise try `patternProperties` on the names in `properties`, with a native RegExp.
  allowMatchingProperties: true,
};

export function countSubschemas(part: unknown): number {
  if (typeof part !== 'object' || part === null) return Number(part === false);
  return Object.values(part).reduce<number>((sum, one) => sum + countSubschemas(one), Number(isObject(part)));
}

/** The subschemas that the replaced keywords may have to try by themselves. */
function triedAlone(parts: readonly Keywords[]): Plain[] {
  const rests = parts
    .flatMap((part) => [part.unevaluatedItems, part.unevaluatedProperties])
    .filter(isPresent);
  const choices = rests.length > 0 ? parts.flatMap((part) => [part.anyOf, part.oneOf, part.if].flat()) : [];
  return [...rests, ...choices, ...parts.map((part) => part.contains)].filter(isPresent);
}

function flawOf(errors: ErrorObject[], value: Json): SchemaFlaw {
  // Ajv lists the causes first, and last the keyword that they made fail, such as `anyOf`.
  const { instancePath = '', params = {}, message = 'is not valid' } = errors.at(-1) ?? {};
  const path = pathOfPointer(instancePath, value);
  const { missingProperty, additionalProperty, unevaluated } = params as Record<
    string,
    string | number | undefined
  >;
  const extra = additionalProperty ?? unevaluated;
  if (missingProperty !== undefined) return new SchemaFlaw('is required', [...path, missingProperty]);
  if (extra !== undefined) return new SchemaFlaw('is not allowed', [...path, extra]);
  return new SchemaFlaw(message.slice(0, 300), path);
}

/** Checks values against any part of some schemas. Compiling and checking are both paid from `meter`. */
export class Validators {
  private readonly ajv: Ajv2020;
  private readonly compiled = new Map<Plain, ValidateFunction>();

  constructor(
    schemas: readonly PlainSchema[],
    public meter: Meter,
  ) {
    meter.spend(COMPILE_WORK.base);
    this.ajv = this.createAjv();
    for (const part of schemas.flatMap(({ parts }) => parts)) this.checkWords(part);
    for (const [$ref, target] of schemas.flatMap(({ targets }) => [...targets])) {
      this.payFor(target);
      this.ajv.addSchema(target === true ? {} : target || { enum: [] }, $ref);
    }
    // Done now, so that what a value costs never depends on those checked before it.
    for (const part of schemas.flatMap(({ parts }) => triedAlone(parts))) this.compile(part);
  }

  compile(schema: Plain): ValidateFunction {
    let validate = this.compiled.get(schema);
    if (!validate) {
      this.payFor(schema);
      this.compiled.set(schema, (validate = this.ajv.compile(schema)));
    }
    return validate;
  }

  fits(schema: Plain, value: Json): boolean {
    this.meter.spend(10);
    return typeof schema === 'boolean' ? schema : this.compile(schema)(value);
  }

  flawIn(schema: Plain, value: Json): SchemaFlaw | undefined {
    if (schema === false) return new SchemaFlaw('is not allowed');
    const validate = this.compile(schema);
    return validate(value) ? undefined : flawOf(validate.errors ?? [], value);
  }

  /** Ajv passes over those that can't change a verdict, but comparing versions may still need them. */
  private checkWords({ format, pattern, patternProperties = {} }: Keywords): void {
    if (format !== undefined && !Object.hasOwn(this.ajv.formats, format))
      throw new SchemaFlaw(`unknown format ${quoted(format)}`);
    for (const one of [pattern, ...Object.keys(patternProperties)].filter(isPresent))
      compilePattern(one, this.meter);
  }

  private payFor(schema: Plain): void {
    this.meter.spend(countSubschemas(schema) * COMPILE_WORK.perSubschema);
  }

  private createAjv(): Ajv2020 {
    const meter = () => this.meter;
    const fits: Fits = (schema, value) => this.fits(schema, value);
    const regExp = (pattern: string) => {
      compilePattern(pattern, meter());
      // Ajv tells patterns apart by `toString()`.
      return { test: (text: string) => matches(text, pattern, meter()), toString: () => pattern };
    };
    const code = { regExp: Object.assign(regExp, { code: 're2' }), optimize: false };
    const ajv = new Ajv2020({ ...OPTIONS, code });
    // Its record of what has been evaluated only serves the two keywords that are replaced.
    ajv.opts.unevaluated = false;
    formats.default(ajv, { keywords: false });
    // The library's expression for this format backtracks for seconds.
    ajv.addFormat('url', (text) => /^(?:https?|ftp):\/\//i.test(text) && URL.canParse(text));
    replaceComparisons(ajv, meter);
    replaceUnevaluated(ajv, fits, meter);
    mendLists(ajv, fits);
    meterKeywords(ajv, meter);
    return ajv;
  }
}
