import { CsvError, parse } from 'csv-parse/sync';
import { didYouMean, quoted, type Successes } from '#contracts';
import type { RouteCounts } from '#insight';
import { CliError } from '../errors.js';
import { countIn, groupMarksIn } from './counts.js';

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
/** How far down a title and notes may have pushed the header. */
const HEADER_WITHIN_LINES = 50;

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
    const numbers = COLUMNS.slice(1).flatMap((column) =>
      rows.map(({ cells }) => cells[headings.indexOf(column)] ?? ''),
    );
    const groupMarks = groupMarksIn(numbers);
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
        const count = (column: Column, atLeast: number): number => {
          const number = countIn(cell(column), groupMarks, atLeast);
          return typeof number === 'number' ? number : this.refuse(line, `${column} ${number.flaw}`);
        };
        const successes = count(`${name}_successes`, 0);
        const trials = count(`${name}_trials`, successes);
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
