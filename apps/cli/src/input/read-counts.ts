import { CsvError, parse } from 'csv-parse/sync';
import { didYouMean, quoted, type Successes } from '#contracts';
import type { RouteCounts } from '#insight';
import { CliError } from '../errors.js';

const COLUMNS = [
  'route',
  'baseline_successes',
  'baseline_trials',
  'candidate_successes',
  'candidate_trials',
] as const;
type Column = (typeof COLUMNS)[number];

const DELIMITERS = [',', ';', '\t', '|'];
const MAX_ROUTES = 10_000;
const MAX_COUNT = 100_000_000;
/** How far down a title and notes may have pushed the header. */
const HEADER_WITHIN_LINES = 50;

/** `1200`, `1200.00` and `1,200.0`. Three digits after a mark are a group, since a count has no fraction. */
const COUNT = /^\+?(\d+|[1-9]\d{0,2}([,.'’\s])\d{3}(?:\2\d{3})*)(?:[.,](?:0{1,2}|0{4,}))?$/;
/** `400.000` may be four hundred, shown with three decimals. */
const AMBIGUOUS = /^\+?\d{1,3}[.,]000$/;
const SCIENTIFIC = /^\d(?:[.,]\d+)?e\+?\d+$/i;
const SUM_ROW = /^(?:grand )?totals?:?$|^sum$/i;

const columnOf = (heading: string): string =>
  heading
    .trim()
    .replace(/(?<=[a-z])(?=[A-Z])|[\s_-]+/g, '_')
    .toLowerCase();

interface Row {
  line: number;
  cells: string[];
}

/** Reads counts of successes and trials from a CSV file, as spreadsheets save it. Throws for what it can't be sure of. */
export function readCounts(text: string, file: string): RouteCounts[] {
  return new CountsFile(text, file).read();
}

class CountsFile {
  private readonly lines: string[];

  constructor(
    text: string,
    private readonly file: string,
  ) {
    this.lines = text.split(/\r\n|\r|\n/);
  }

  read(): RouteCounts[] {
    const { at, delimiter, headings } = this.header();
    const linesOfRoutes = new Map<string, number>();
    const rows = this.rowsBelow(at + 1, delimiter).filter(
      ({ cells }) => cells.some(Boolean) && cells.map(columnOf).join() !== headings.join(),
    );
    if (rows.length === 0) this.refuse(undefined, 'It has a header and no routes.');
    if (rows.length > MAX_ROUTES)
      this.refuse(undefined, `It has ${rows.length} routes, over the limit of ${MAX_ROUTES}.`);
    return rows.map(({ line, cells }) => {
      if (cells.slice(headings.length).some(Boolean))
        this.refuse(
          line,
          `It has more cells than the header. Put a value that holds ${quoted(delimiter)} in quotes.`,
        );
      const cell = (column: Column): string =>
        cells[headings.indexOf(column)] || this.refuse(line, `${column} is empty.`);
      const route = cell('route');
      if (SUM_ROW.test(route))
        this.refuse(line, `${quoted(route)} looks like a sum of the routes. Delete the row, or rename it.`);
      const earlier = linesOfRoutes.get(route);
      if (earlier) this.refuse(line, `The route ${quoted(route)} is on line ${earlier} too.`);
      linesOfRoutes.set(route, line);
      const side = (name: 'baseline' | 'candidate'): Successes => {
        const count = (column: Column): number => this.count(cell(column), column, line);
        const [successes, trials] = [count(`${name}_successes`), count(`${name}_trials`)];
        if (successes > trials)
          this.refuse(line, `${name}_successes is ${successes}, more than its ${trials} trials.`);
        return { successes, trials };
      };
      return { route, baseline: side('baseline'), candidate: side('candidate') };
    });
  }

  /** The line and the delimiter that give the most of the columns. */
  private header(): { at: number; delimiter: string; headings: string[] } {
    const readings = this.lines.slice(0, HEADER_WITHIN_LINES).flatMap((line, at) =>
      DELIMITERS.map((delimiter) => {
        const headings = headingsIn(line, delimiter);
        return { at, delimiter, headings, missing: COLUMNS.filter((column) => !headings.includes(column)) };
      }),
    );
    const best = readings.reduce((one, other) => (other.missing.length < one.missing.length ? other : one));
    const { at, headings, missing } = best;
    if (missing.length === COLUMNS.length)
      this.refuse(undefined, `It has no header with the columns ${COLUMNS.join(', ')}.`);
    const unknown = headings.filter((heading) => !COLUMNS.includes(heading as Column));
    if (missing[0])
      this.refuse(at + 1, `The header lacks ${missing.join(', ')}.${nearMiss(missing[0], unknown)}`);
    const twice = COLUMNS.find((column) => headings.indexOf(column) !== headings.lastIndexOf(column));
    if (twice) this.refuse(at + 1, `The header has ${twice} twice.`);
    return best;
  }

  private rowsBelow(skipped: number, delimiter: string): Row[] {
    try {
      const rows: Row[] = [];
      parse(this.lines.slice(skipped).join('\n'), {
        ...LENIENT,
        delimiter,
        on_record: (cells, { lines }) =>
          void rows.push({ line: skipped + lines, cells: cells.map((one) => one.trim()) }),
      });
      return rows;
    } catch (error) {
      if (!(error instanceof CsvError)) throw error;
      const cause = error.message.replace(
        /line (\d+)/,
        (_, line: string) => `line ${skipped + Number(line)}`,
      );
      return this.refuse(undefined, `${cause}.`);
    }
  }

  private count(text: string, column: Column, line: number): number {
    if (AMBIGUOUS.test(text) && !text.startsWith('0'))
      this.refuse(
        line,
        `${column} is ${quoted(text)}, which may be thousands or decimals. Write it in plain digits.`,
      );
    const digits = COUNT.exec(text)?.[1]?.replace(/\D/g, '');
    if (digits === undefined && SCIENTIFIC.test(text))
      this.refuse(
        line,
        `${column} is ${quoted(text)}, which may have been rounded. Format the column as a number.`,
      );
    if (digits === undefined || Number(digits) > MAX_COUNT)
      this.refuse(line, `${column} must be a whole number from 0 to ${MAX_COUNT}, not ${quoted(text)}.`);
    return Number(digits);
  }

  private refuse(line: number | undefined, cause: string): never {
    throw new CliError(
      'malformed-csv',
      `${this.file}${line === undefined ? '' : `, line ${line}`}: ${cause}`,
    );
  }
}

const LENIENT = { relax_column_count: true, relax_quotes: true, ltrim: true, record_delimiter: '\n' };

/** A title need not be valid CSV. */
function headingsIn(line: string, delimiter: string): string[] {
  return parse(line, { ...LENIENT, delimiter, skip_records_with_error: true })
    .flat()
    .map(columnOf);
}

const nearMiss = (column: string, headings: string[]): string =>
  didYouMean(column, headings).replace(/Did you mean (.*)\?/, 'Is $1 misspelt?');
