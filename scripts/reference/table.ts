/** Cells are Markdown. The first row is the heading. */
export type Table = string[][];

/** What a module in tables/ exports as `tables`: those of the page that has its name, by their markers' names. */
export type Tables = () => Record<string, Table> | Promise<Record<string, Table>>;

export const code = (text: string): string => (text === '' ? '' : `\`${text}\``);

export function markdownOf([heading = [], ...rows]: Table): string {
  const line = (cells: string[]): string =>
    `| ${cells.map((cell) => cell.replaceAll('|', '\\|').replace(/\s+/g, ' ')).join(' | ')} |`;
  return [heading, heading.map(() => '---'), ...rows].map(line).join('\n');
}
