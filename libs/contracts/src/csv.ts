export type CsvCell = string | number | boolean | object | undefined;

const UNPRINTABLE = /[\p{Cc}\u2028\u2029\u202a-\u202e\u2066-\u2069]+/gu;
/** Some spreadsheets skip leading blanks, and take the full-width signs too. */
const FORMULA = /^\s*[=+\-@＝＋－＠]/;
/** A spreadsheet that splits at semicolons ignores quotes that began before one, and starts a cell there. */
const FORMULA_AFTER_SEMICOLON = /;(?=[\s"]*[=+\-@＝＋－＠])/g;

/** A negative number is made text too, so that the rule has no exception for a reader to check. */
function cell(value: CsvCell = ''): string {
  const text = (typeof value === 'string' ? value : JSON.stringify(value))
    .replace(UNPRINTABLE, ' ')
    .replace(FORMULA_AFTER_SEMICOLON, ";'");
  return `"${FORMULA.test(text) ? "'" : ''}${text.replaceAll('"', '""')}"`;
}

/** A header, and one line for each row. No cell begins a formula. */
export const csvLines = <Column extends string>(
  columns: readonly Column[],
  rows: readonly Partial<Record<Column, CsvCell>>[],
): string[] => [columns.join(), ...rows.map((row) => columns.map((column) => cell(row[column])).join())];
