import { type Area, type Shape, shapeNamed } from './shape.js';

const typeOfValue = (value: unknown): string => (value === null ? 'null' : typeof value);
export const nameOf = ({ type, enum: values }: Shape): string =>
  values ? JSON.stringify(values[0]) : String(type ?? 'any value');

/** Splits a shape into cases, each of one type, or of one value. */
export class Cases {
  private readonly known = new Map<Shape, Shape[]>();

  constructor(private readonly area: Area) {}

  of(shape: Shape): Shape[] {
    if (!this.known.has(shape)) this.known.set(shape, this.split(shape));
    return this.known.get(shape) ?? [];
  }

  /** The fields by which a union tells its objects apart. */
  tagsOf({ properties = {} }: Shape): string[] {
    return Object.entries(properties).flatMap(([key, field]) => {
      const [only, other] = this.of(field);
      return only?.enum && !other ? [`${key}: ${nameOf(only)}`] : [];
    });
  }

  private split(shape: Shape | boolean): Shape[] {
    if (typeof shape === 'boolean') return shape ? [{}] : [];
    if (shape.$ref) return this.of(shapeNamed(this.area, shape.$ref));
    const { allOf, ...own } = shape;
    if (allOf?.some((part) => !part.then)) {
      const parts = allOf.map((part) => (part.$ref ? shapeNamed(this.area, part.$ref) : part));
      return this.split(Object.assign({}, ...parts, own) as Shape);
    }
    const choices = shape.anyOf ?? shape.oneOf ?? allOf?.map(({ then = {} }) => then);
    if (choices) return choices.flatMap((choice) => this.of(choice));
    const values = 'const' in shape ? [shape.const] : shape.enum;
    if (values) return values.map((value) => ({ type: typeOfValue(value), enum: [value] }));
    if (shape.type === 'boolean') return this.split({ enum: [true, false] });
    return Array.isArray(shape.type) ? shape.type.flatMap((type) => this.split({ ...shape, type })) : [shape];
  }
}
