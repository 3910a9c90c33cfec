import ts from 'typescript';
import { type Field, objectOf, type Shape } from './shape.js';

const { TypeFlags: Is, SymbolFlags } = ts;
const PRIMITIVES = [
  [Is.StringLike, 'string'],
  [Is.NumberLike, 'number'],
  [Is.BigIntLike, 'bigint'],
  [Is.ESSymbolLike, 'symbol'],
  [Is.Null, 'null'],
  [Is.Undefined, 'undefined'],
] as const;
/** Interfaces that no program implements. Nor does one implement a class. */
const MUSTERS = ['Task', 'Agent'];
/** Generic types can unfold without end. */
const MAX_DEPTH = 40;

const isForeign = (symbol: ts.Symbol | undefined): boolean =>
  symbol?.declarations?.some((one) => one.getSourceFile().fileName.includes('/node_modules/')) ?? false;

const isHidden = (declaration: ts.Declaration | undefined): boolean =>
  declaration !== undefined &&
  (ts.getCombinedModifierFlags(declaration) & ts.ModifierFlags.NonPublicAccessibilityModifier) !== 0;

/**
 * Writes what the compiler knows of types as shapes. Its own test, assignability, is no judge of a promise: it lets
 * an optional field vanish and a method's parameter narrow, and it refuses any class with a private member.
 */
export class TypeShapes {
  readonly named: Record<string, Shape> = {};
  private readonly names = new Map<ts.Type, string>();
  private depth = 0;

  constructor(private readonly checker: ts.TypeChecker) {}

  of(type: ts.Type): Shape {
    const { checker } = this;
    const { flags } = type;
    if (flags & (Is.Any | Is.Unknown | Is.Void) || this.depth > MAX_DEPTH) return {};
    if (flags & Is.Never) return { anyOf: [] };
    if (type.isStringLiteral() || type.isNumberLiteral()) return { enum: [type.value] };
    if (flags & Is.BooleanLiteral) return { enum: [checker.typeToString(type) === 'true'] };
    if (type.isUnion()) return this.shared(type, () => this.anyOf(type.types));
    const primitive = PRIMITIVES.find(([mask]) => flags & mask);
    if (primitive) return { type: primitive[1] };
    if (type.isTypeParameter()) return this.shared(type, () => this.parameter(type));
    // What is worked out from a type parameter is known only in use, which the programs beside the snapshot try.
    if (flags & Is.Instantiable) return { type: 'inferred' };
    return this.shared(type, () => this.structure(type));
  }

  private anyOf(types: ts.Type[]): Shape {
    return { anyOf: types.map((one) => this.of(one)) };
  }

  /** Stands for whatever its constraint allows. */
  private parameter(type: ts.TypeParameter): Shape {
    const constraint = type.getConstraint();
    return constraint ? this.of(constraint) : {};
  }

  /** A type with a name is written once, and referred to. */
  private shared(type: ts.Type, write: () => Shape): Shape {
    const deeper = (): Shape => {
      this.depth += 1;
      const shape = write();
      this.depth -= 1;
      return shape;
    };
    const symbol = type.aliasSymbol ?? type.getSymbol();
    const isInline = !symbol || symbol.name.startsWith('__') || type.isTypeParameter() || isForeign(symbol);
    if (isInline || symbol.flags & (SymbolFlags.Method | SymbolFlags.Function)) return deeper();
    let name = this.names.get(type);
    if (name === undefined) {
      name = symbol.name;
      for (let count = 2; name in this.named; count++) name = `${symbol.name} ${count}`;
      this.names.set(type, name);
      this.named[name] = {};
      this.named[name] = deeper();
    }
    return { $ref: name };
  }

  private structure(type: ts.Type): Shape {
    const { checker } = this;
    const item = checker.isArrayLikeType(type) && type.getNumberIndexType();
    if (item) return { type: 'array', items: this.of(item) };
    const symbol = type.getSymbol();
    if (symbol && isForeign(symbol) && symbol.flags & (SymbolFlags.Class | SymbolFlags.Interface)) {
      const given = (type as Partial<ts.TypeReference>).typeArguments ?? [];
      const count = (type as Partial<ts.TypeReference>).target?.typeParameters?.length ?? 0;
      const fields = given.slice(0, count).map((one, at): Field => [`<${at + 1}>`, this.of(one)]);
      return { ...objectOf(fields), type: symbol.name };
    }
    const calls = type.getCallSignatures();
    if (calls.length > 0) return { anyOf: calls.map((call) => this.signature(call)) };
    const makers = type.getConstructSignatures().filter(({ declaration }) => !isHidden(declaration));
    const rest = type.getStringIndexType();
    const fields = checker.getPropertiesOfType(type).flatMap((property) => this.field(property));
    if (makers.length > 0)
      fields.push(['new', { anyOf: makers.map((maker) => this.signature(maker)) }, true]);
    const isMusters = symbol && ((symbol.flags & SymbolFlags.Class) !== 0 || MUSTERS.includes(symbol.name));
    return {
      ...objectOf(fields),
      ...(isMusters && { isMusters }),
      ...(rest && { additionalProperties: this.of(rest) }),
    };
  }

  private field(property: ts.Symbol): Field[] {
    const { name, valueDeclaration } = property;
    if (isHidden(valueDeclaration) || isForeign(property) || /^(?:__@|#|prototype$)/.test(name)) return [];
    return [[name, ...this.holding(property, (property.flags & SymbolFlags.Optional) !== 0)]];
  }

  /** To be undefined is to be absent. */
  private holding(symbol: ts.Symbol, isOptional: boolean): [Shape, isRequired: boolean] {
    const type = this.checker.getTypeOfSymbol(symbol);
    const present = type.isUnion() ? type.types.filter(({ flags }) => !(flags & Is.Undefined)) : [type];
    const isWhole = !type.isUnion() || present.length === type.types.length;
    return [isWhole ? this.of(type) : this.anyOf(present), isWhole && !isOptional];
  }

  private signature(signature: ts.Signature): Shape {
    const isPublic = (parameter: ts.Symbol): boolean =>
      !ts.displayPartsToString(parameter.getDocumentationComment(this.checker)).startsWith('Internal:');
    const parameters = signature
      .getParameters()
      .filter(isPublic)
      .map((parameter, at): Field => {
        const declared = parameter.valueDeclaration as ts.ParameterDeclaration | undefined;
        return [
          `parameter ${at + 1}`,
          ...this.holding(parameter, Boolean(declared?.questionToken ?? declared?.dotDotDotToken)),
        ];
      });
    return { type: 'function', takes: objectOf(parameters), gives: this.of(signature.getReturnType()) };
  }
}
