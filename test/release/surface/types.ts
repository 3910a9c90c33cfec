// The parts of the surface that only types hold.
import { readdirSync } from 'node:fs';
import ts from 'typescript';
import { ERROR_STATUS } from '#contracts';
import { inProject } from '../../../scripts/schemas/types.js';
import { Declarations, declarationsOf, libDeclarations, wordsOf } from '../declarations.js';
import { PACKAGE } from '../package.js';
import { type Area, areaOf, type Entry, objectOf } from './shape.js';
import { TypeShapes } from './type-shapes.js';

const ENGINE = libDeclarations('engine');
const CONTRACTS = libDeclarations('contracts');
const PROGRAMS_FOLDER = inProject('test/release/programs');
const PROGRAMS = readdirSync(PROGRAMS_FOLDER).map((name) => `${PROGRAMS_FOLDER}/${name}`);

/** The declarations of each entry, by what a program imports. */
const ENTRIES = Object.entries(PACKAGE.exports).flatMap(([path, target]): [string, string][] => {
  const built = typeof target === 'string' ? target : target.default;
  return built.endsWith('.js') ? [[PACKAGE.name + path.slice(1), declarationsOf(built)]] : [];
});

export const readDeclarations = (): Declarations =>
  new Declarations([...ENTRIES.map(([, file]) => file), ENGINE, CONTRACTS, ...PROGRAMS]);

export function exportsOf(declarations: Declarations, modules = ENTRIES): Area {
  const { checker } = declarations;
  const shapes = new TypeShapes(checker);
  const entries = modules.flatMap(([module, file]) =>
    declarations.exportsOf(file).flatMap(({ name, symbol, isValue }) => {
      const found: [string, Entry][] = [];
      if (isValue) found.push([`${module} ${name}`, { gives: shapes.of(checker.getTypeOfSymbol(symbol)) }]);
      if (symbol.flags & ts.SymbolFlags.Type)
        found.push([`${module} type ${name}`, { names: shapes.of(checker.getDeclaredTypeOfSymbol(symbol)) }]);
      return found;
    }),
  );
  return areaOf(entries, shapes.named);
}

/** What the compiler has against the programs that were written for earlier releases. */
export const faultsInPrograms = ({ program }: Declarations): string[] =>
  PROGRAMS.flatMap((file) => program.getSemanticDiagnostics(program.getSourceFile(file))).map(
    ({ file, start = 0, messageText }) =>
      `${file?.fileName}:${(file?.getLineAndCharacterOfPosition(start).line ?? 0) + 1} ${ts.flattenDiagnosticMessageText(messageText, ' ')}`,
  );

/** Each type of a trace's events, with the names in its data. */
export const events = (declarations: Declarations): Area =>
  areaOf(
    declarations.membersOf(ENGINE, 'RunEvent').map((event) => {
      const data = declarations.fieldOf(event, 'data');
      const fields = (data.isUnion() ? data.types : [data]).flatMap((one) => one.getProperties());
      const [type = ''] = wordsOf(declarations.fieldOf(event, 'type'));
      return [type, { gives: objectOf(fields.map(({ name }) => [name, {}])) }];
    }),
  );

export function errors(declarations: Declarations): Area {
  const codes = declarations.membersOf(CONTRACTS, 'ErrorCode').flatMap(wordsOf);
  const statuses: Partial<Record<string, number>> = ERROR_STATUS;
  return areaOf(
    codes.sort().flatMap((code): [string, Entry][] => {
      const status = statuses[code];
      return status
        ? [
            [code, {}],
            [`${code}, as a refusal`, { is: status }],
          ]
        : [[code, {}]];
    }),
  );
}
