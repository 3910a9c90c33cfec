import type { Json } from '#contracts';

/** The part of Standard Schema (standardschema.dev) that is used here, and that Zod, ArkType and Valibot share. */
export interface StandardSchema<Input = unknown, Output = unknown> {
  readonly '~standard': {
    readonly vendor: string;
    readonly types?: { readonly input: Input; readonly output: Output };
    readonly validate?: (value: unknown) => Validation<Output> | Promise<Validation<Output>>;
    readonly jsonSchema?: { readonly input: (options: { target: 'draft-2020-12' }) => object };
  };
}

export type Validation<Output> =
  | { readonly value: Output; readonly issues?: undefined }
  | {
      readonly issues: readonly {
        readonly message: string;
        readonly path?: readonly (PropertyKey | { readonly key: PropertyKey })[];
      }[];
    };

/** A JSON Schema, or a Standard Schema that yields one. */
export type Schema = boolean | object;

/** What `run` is given: the value once a Standard Schema has parsed it. */
export type Parsed<S> = S extends StandardSchema<unknown, infer Output> ? Output : Described<S>;

/** What `run` returns: the value as it travels. */
export type Sent<S> = S extends StandardSchema<infer Input> ? Input : Described<S>;

/** What a JSON Schema that is written in place says by its simpler keywords. For the rest there is `muster types`. */
type Described<S> = S extends { const: infer Only }
  ? Only
  : S extends { enum: readonly (infer Choice)[] }
    ? Choice
    : S extends { type: infer Type }
      ? | OfType<Type extends readonly (infer Name)[] ? Name : Type, S>
        | (S extends { nullable: true } ? null : never)
      : S extends { anyOf: readonly (infer Choice)[] } | { oneOf: readonly (infer Choice)[] }
        ? Described<Choice>
        : Json;

interface Scalars {
  string: string;
  number: number;
  integer: number;
  boolean: boolean;
  null: null;
}

type OfType<Name, S> = Name extends keyof Scalars
  ? Scalars[Name]
  : Name extends 'array'
    ? (S extends { items: infer Item; prefixItems?: undefined } ? Described<Item> : Json)[]
    : Name extends 'object'
      ? ObjectOf<S, S extends { required: readonly (infer Key extends string)[] } ? Key : never>
      : Json;

type ObjectOf<S, Required extends string> = S extends { properties: infer Members }
  ? { [Key in Required]: Key extends keyof Members ? Described<Members[Key]> : Json } & {
      -readonly [Key in Exclude<keyof Members, Required>]?: Described<Members[Key]>;
    }
  : Record<Required, Json> &
      Record<
        string,
        S extends { additionalProperties: infer Member extends object } ? Described<Member> : Json
      >;
