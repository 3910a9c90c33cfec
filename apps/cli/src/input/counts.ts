import { quoted } from '#contracts';

const MAX_COUNT = 100_000_000;

/** `1200`, `1200.00` and `1,200.0`. Three digits after a mark are a group, since a count has no fraction. */
const COUNT = /^\+?(\d+|[1-9]\d{0,2}([,.'’\s])\d{3}(?:\2\d{3})*)(?:[.,](?:0{1,2}|0{4,}))?$/;
/** `400.000` may be four hundred, shown with three decimals. */
const AMBIGUOUS = /^\+?(\d{1,3})([.,])000$/;
const SCIENTIFIC = /^(\d)(?:[.,](\d+))?e\+?(\d+)$/i;

/** The marks that some of these cells use for thousands beyond doubt. */
export const groupMarksIn = (cells: string[]): Set<string> =>
  new Set(cells.flatMap((cell) => (AMBIGUOUS.test(cell) ? [] : (COUNT.exec(cell)?.[2] ?? []))));

/** A whole number as a spreadsheet shows it. The file's other cells, or a known least value, can settle what a mark means. */
export function countIn(cell: string, groupMarks: Set<string>, atLeast: number): number | { flaw: string } {
  const text = cell.normalize('NFKC');
  const [, whole, mark] = AMBIGUOUS.exec(text) ?? [];
  if (mark && !groupMarks.has(mark) && Number(whole) >= atLeast)
    return { flaw: `is ${quoted(cell)}, which may be thousands or decimals. Write it in plain digits.` };
  const [, first, rest = '', exponent] = SCIENTIFIC.exec(text) ?? [];
  if (first && rest.length < Number(exponent))
    return { flaw: `is ${quoted(cell)}, which may have been rounded. Format the column as a number.` };
  const count = Number(first ? text.replace(',', '.') : COUNT.exec(text)?.[1]?.replace(/\D/g, ''));
  return Number.isInteger(count) && count <= MAX_COUNT
    ? count
    : { flaw: `must be a whole number from 0 to ${MAX_COUNT}, not ${quoted(cell)}.` };
}
