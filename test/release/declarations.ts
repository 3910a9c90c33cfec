import ts from 'typescript';
import { inProject } from '../../scripts/schemas/types.js';

interface Export {
  name: string;
  symbol: ts.Symbol;
  /** A class that is exported as a type alone is none: its constructor is not public. */
  isValue: boolean;
}

/** The package's declarations as they are built, and as a user's compiler reads them. */
export class Declarations {
  readonly program: ts.Program;
  readonly checker: ts.TypeChecker;

  constructor(files: string[], types = ['node']) {
    this.program = ts.createProgram(files, {
      strict: true,
      noEmit: true,
      skipLibCheck: true,
      experimentalDecorators: true,
      module: ts.ModuleKind.NodeNext,
      target: ts.ScriptTarget.ES2023,
      lib: ['lib.es2023.d.ts'],
      types,
      typeRoots: [inProject('node_modules/@types')],
    });
    this.checker = this.program.getTypeChecker();
  }

  exportsOf(file: string): Export[] {
    const { checker, program } = this;
    const source = program.getSourceFile(file);
    const module = source && checker.getSymbolAtLocation(source);
    if (!module) throw new Error(`${file} is not there. Run: npm run build`);
    return checker.getExportsOfModule(module).map((exported) => {
      const symbol = exported.flags & ts.SymbolFlags.Alias ? checker.getAliasedSymbol(exported) : exported;
      const isTypeOnly = exported.declarations?.some(ts.isTypeOnlyImportOrExportDeclaration);
      return {
        name: exported.name,
        symbol,
        isValue: !isTypeOnly && (symbol.flags & ts.SymbolFlags.Value) !== 0,
      };
    });
  }

  /** The members of a union that a file exports. */
  membersOf(file: string, name: string): ts.Type[] {
    const symbol = this.exportsOf(file).find((one) => one.name === name)?.symbol;
    const type = symbol && this.checker.getDeclaredTypeOfSymbol(symbol);
    if (!type?.isUnion()) throw new Error(`${file} exports no union ${name}.`);
    return type.types;
  }

  fieldOf(type: ts.Type, name: string): ts.Type {
    const field = type.getProperty(name);
    if (!field) throw new Error(`${this.checker.typeToString(type)} has no ${name}.`);
    return this.checker.getTypeOfSymbol(field);
  }
}

export const declarationsOf = (built: string): string => inProject(built.replace(/\.js$/, '.d.ts'));
export const libDeclarations = (lib: string): string => declarationsOf(`dist/libs/${lib}/src/index.js`);

export const wordsOf = (type: ts.Type): string[] =>
  (type.isUnion() ? type.types : [type]).flatMap((one) => (one.isStringLiteral() ? [one.value] : []));
