import { fileURLToPath } from 'node:url';
import ts from 'typescript';

export type Schema = Record<string, unknown>;

export const inProject = (path: string): string => fileURLToPath(new URL(`../../${path}`, import.meta.url));

const CONTRACTS = inProject('libs/contracts/src/index.ts');
const { Any, Unknown, Undefined, Void, Never, Null, StringLike, NumberLike, BooleanLike } = ts.TypeFlags;

/** The coordinator's source, and the libs that it imports, as the compiler sees it. */
export function loadProgram(): ts.Program {
  const host = { ...ts.sys, onUnRecoverableConfigFileDiagnostic: () => undefined };
  const config = ts.getParsedCommandLineOfConfigFile(
    inProject('tsconfig.build.json'),
    { noEmit: true },
    host,
  );
  if (!config) throw new Error("Can't read tsconfig.build.json.");
  const options = { ...config.options, types: [] };
  const reader = ts.createCompilerHost(options);
  const cache = ts.createModuleResolutionCache(inProject(''), (name) => name, options);
  // No package's type is a part of the API, and reading them all would take most of the time.
  reader.resolveModuleNameLiterals = (literals, file) =>
    literals.map(({ text }) =>
      /^[.#]/.test(text)
        ? ts.resolveModuleName(text, file, options, reader, cache, undefined, ts.ModuleKind.ESNext)
        : { resolvedModule: undefined },
    );
  return ts.createProgram([inProject('apps/coordinator/src/index.ts'), CONTRACTS], options, reader);
}

export const alternativesOf = (type: ts.Type): ts.Type[] =>
  (type.isUnion() ? type.types : [type]).filter(({ flags }) => !(flags & (Undefined | Void | Never)));

/** Writes types as JSON Schema. Each that has a name is kept in `named`, and is referred to. */
export class Types {
  readonly named: Record<string, Schema> = {};
  readonly checker: ts.TypeChecker;
  private readonly names = new Map<ts.Type, string>();
  private readonly underWay = new Set<ts.Type>();
  private readonly json: ts.Type;

  constructor(readonly program: ts.Program) {
    this.checker = program.getTypeChecker();
    this.json = this.exported('Json');
  }

  /** A type of `#contracts`, or of one of its files. */
  exported(name: string, file = CONTRACTS): ts.Type {
    const { checker } = this;
    const source = this.program.getSourceFile(file);
    const module = source && checker.getSymbolAtLocation(source);
    const symbol = module && checker.getExportsOfModule(module).find((one) => one.name === name);
    if (!symbol) throw new Error(`${file} exports no ${name}.`);
    return checker.getDeclaredTypeOfSymbol(symbol);
  }

  schemaOf(type: ts.Type): Schema {
    const { checker } = this;
    if (type.flags & (Any | Unknown) || checker.isTypeAssignableTo(this.json, type)) return {};
    if (type.isUnion()) return this.anyOf(alternativesOf(type));
    if (type.flags & Null) return { type: 'null' };
    if (type.isStringLiteral()) return { type: 'string', enum: [type.value] };
    if (type.isNumberLiteral()) return { type: 'number', enum: [type.value] };
    if (type.flags & BooleanLike) return { type: 'boolean', enum: [type === checker.getTrueType()] };
    if (type.flags & StringLike) return { type: 'string' };
    if (type.flags & NumberLike) return { type: 'number' };
    const item = checker.isArrayLikeType(type) && type.getNumberIndexType();
    return item ? { type: 'array', items: this.schemaOf(item) } : this.referenceTo(type);
  }

  anyOf(types: ts.Type[]): Schema {
    const schemas = types.map((type) => this.schemaOf(type));
    const merged = schemas.filter((schema) => !schema.enum);
    for (const [type, literals] of groupsOf(schemas.filter((schema) => schema.enum))) {
      const isEitherWay = type === 'boolean' && literals.length === 2;
      // The compiler's order depends on what it has met before.
      merged.unshift(
        isEitherWay ? { type } : { type, enum: literals.flatMap((one) => one.enum).sort(byText) },
      );
    }
    return merged.length === 1 ? { ...merged[0] } : { anyOf: merged };
  }

  /** An object's own schema, even if it has a name. */
  objectOf(type: ts.Type): { type: 'object'; properties: Record<string, Schema>; required: string[] } {
    const { checker } = this;
    const properties: Record<string, Schema> = {};
    const required: string[] = [];
    for (const property of checker.getPropertiesOfType(type)) {
      const held = checker.getTypeOfSymbol(property);
      if (alternativesOf(held).length === 0 || held.getCallSignatures().length > 0) continue;
      properties[property.name] = { ...this.schemaOf(held), ...this.describe(property) };
      if (!checker.isTypeAssignableTo(checker.getUndefinedType(), held)) required.push(property.name);
    }
    const rest = type.getStringIndexType();
    return {
      type: 'object',
      properties,
      required,
      ...(rest && { additionalProperties: this.schemaOf(rest) }),
    };
  }

  describe(symbol: ts.Symbol | undefined): { description?: string } {
    const comment = ts.displayPartsToString(symbol?.getDocumentationComment(this.checker));
    const fallback = symbol?.getJsDocTags(this.checker).find(({ name }) => name === 'default');
    const description = [comment, fallback && `Default: ${ts.displayPartsToString(fallback.text)}.`]
      .filter(Boolean)
      .join(' ')
      .replace(/\s+/g, ' ');
    return description ? { description } : {};
  }

  private referenceTo(type: ts.Type): Schema {
    const symbol = type.aliasSymbol ?? type.getSymbol();
    const isGeneric = Boolean(
      type.aliasTypeArguments ?? (type as ts.InterfaceType).typeParameters ?? argumentsOf(type),
    );
    if (!symbol || symbol.name.startsWith('__') || isGeneric) return this.inline(type);
    let name = this.names.get(type);
    if (name === undefined) {
      // A class that checks a request is named for that duty, which means nothing to a client.
      const wanted = symbol.name.replace(/(Request)?Shape$/, 'Request');
      name = wanted;
      for (let count = 2; name in this.named; count++) name = `${wanted}${count}`;
      this.names.set(type, name);
      const schema: Schema = (this.named[name] = this.describe(symbol));
      Object.assign(schema, this.objectOf(type));
    }
    return { $ref: `#/components/schemas/${name}` };
  }

  private inline(type: ts.Type): Schema {
    if (this.underWay.has(type)) return {};
    this.underWay.add(type);
    const schema = this.objectOf(type);
    this.underWay.delete(type);
    return schema;
  }
}

/** A class's own `this` does not count. */
const argumentsOf = (type: ts.Type): readonly ts.Type[] | undefined =>
  (type as Partial<ts.TypeReference>).target?.typeParameters;

const byText = (one: unknown, other: unknown): number => (String(one) < String(other) ? -1 : 1);

function groupsOf(schemas: Schema[]): Map<unknown, Schema[]> {
  const groups = new Map<unknown, Schema[]>();
  for (const schema of schemas) groups.set(schema.type, [...(groups.get(schema.type) ?? []), schema]);
  return groups;
}
