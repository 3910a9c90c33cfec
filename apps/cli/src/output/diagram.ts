import type { Context } from '../action.js';
import { stdout } from './terminal.js';

/** With `--json`: `{ mermaid }`. */
export function printDiagram({ print }: Pick<Context<object>, 'print'>, mermaid: string): void {
  print({ mermaid }, () => stdout.lines(mermaid.trimEnd()));
}
