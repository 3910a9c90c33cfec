/** JSON Schema, as far as schemas/ uses it, with a few words more for the types of a programming language. */
export interface Shape {
  $ref?: string;
  type?: string | string[];
  enum?: readonly unknown[];
  const?: unknown;
  anyOf?: Shape[];
  oneOf?: Shape[];
  /** Either a choice by `kind`, in which each part is an `if` with its `then`, or parts with different keywords. */
  allOf?: Shape[];
  then?: Shape;
  patternProperties?: Record<string, Shape>;
  properties?: Record<string, Shape>;
  required?: string[];
  additionalProperties?: Shape | boolean;
  items?: Shape;
  /** Of a function: what its caller gives, as an object, and what it gets. */
  takes?: Shape;
  gives?: Shape;
  /** Only Muster makes one, so even where a program hands one back, it can gain members. */
  isMusters?: true;
  [keyword: string]: unknown;
}

/** Who makes a value: the user, Muster, or either of them, as with a type that is only exported. */
export type Side = 'takes' | 'gives' | 'names';

/** One public thing. What it `is` must stay exactly so. */
export type Entry = Partial<Record<Side, Shape>> & { is?: unknown };

/** One part of the surface. Each `$ref` leads into its `shapes`. */
export interface Area {
  entries: Record<string, Entry>;
  shapes?: Record<string, Shape>;
}

export type Surface = Record<string, Area>;

export type Field = [name: string, shape: Shape, isRequired?: boolean | undefined];

export const objectOf = (fields: Field[]): Shape => ({
  type: 'object',
  properties: Object.fromEntries(fields.map(([name, shape]) => [name, shape])),
  required: fields.flatMap(([name, , isRequired]) => (isRequired ? [name] : [])),
});

export const areaOf = (entries: [place: string, Entry][], shapes?: Area['shapes']): Area => ({
  entries: Object.fromEntries(entries),
  ...(shapes && { shapes }),
});

export function shapeNamed({ shapes }: Pick<Area, 'shapes'>, reference: string): Shape {
  const path = reference.replace(/^#\/(?:definitions|components\/schemas)\//, '').split('/');
  const shape = path.reduce<Shape | undefined>((part, key) => part?.[key] as Shape | undefined, shapes);
  if (!shape) throw new Error(`There is no shape ${reference}.`);
  return shape;
}
