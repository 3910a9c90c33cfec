import type { Path } from '../path.js';

/** What is wrong, and where: in a schema, or in the value that was checked against one. */
export class SchemaFlaw extends Error {
  constructor(
    message: string,
    readonly path: Path = [],
  ) {
    super(message);
  }
}
