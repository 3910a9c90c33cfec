import { readdirSync, readFileSync } from 'node:fs';
import { format, type FormatConfig } from 'oxfmt';
import { inProject } from '../schemas/types.js';
import { markdownOf, type Table, type Tables } from './table.js';

const MARKED = /(<!-- generated: (.+?) -->\n)[^]*?(<!-- end -->)/g;

/** Each module in tables/ fills the page of its name. */
export const PAGES = readdirSync(inProject('scripts/reference/tables')).map((file) =>
  file.replace(/\.ts$/, ''),
);

/** Puts each table between its markers. Throws unless the markers and the tables match one to one. */
export function withTables(text: string, tables: Record<string, Table>, file: string): string {
  const unplaced = new Map(Object.entries(tables));
  const filled = text.replace(MARKED, (_, opening: string, name: string, closing: string) => {
    const table = unplaced.get(name);
    if (!table) throw new Error(`${file} asks for the table "${name}", which is unknown or already placed.`);
    unplaced.delete(name);
    return `${opening}\n${markdownOf(table)}\n\n${closing}`;
  });
  const [missing] = unplaced.keys();
  if (missing) throw new Error(`${file} lacks "<!-- generated: ${missing} -->" and its "<!-- end -->".`);
  return filled;
}

/** A page as it stands, and as it should. */
export async function generatePage(name: string): Promise<{ path: string; found: string; wanted: string }> {
  const file = `docs/${name}.md`;
  const path = inProject(file);
  const found = readFileSync(path, 'utf8');
  const { tables } = (await import(`./tables/${name}.ts`)) as { tables: Tables };
  const style = JSON.parse(readFileSync(inProject('.oxfmtrc.json'), 'utf8')) as FormatConfig;
  const { code } = await format(file, withTables(found, await tables(), file), style);
  return { path, found, wanted: code };
}
