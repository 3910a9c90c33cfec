export type Row = Record<string, unknown>;

/** Lists and records travel as JSON text, which both drivers pass on untouched. */
export interface Statement {
  text: string;
  values: (string | number | boolean)[];
}

/** A PostgreSQL, on a server or embedded. It connects on first use. */
export interface Database {
  /** Runs the statements in one transaction, and answers the rows of the last. */
  run(statements: Statement[], timeoutMs: number): Promise<Row[]>;
  /** True while an embedded database has yet to be made. */
  readonly isBlank: boolean;
  /** Calls that are under way reject. */
  close(): Promise<void>;
}

/** Each value becomes a parameter. One that is no string, number or boolean becomes one of type `json`. */
export function sql(
  parts: TemplateStringsArray,
  ...values: (string | number | boolean | object)[]
): Statement {
  const marks = values.map((value, at) => `$${at + 1}${typeof value === 'object' ? '::text::json' : ''}`);
  return {
    text: String.raw(parts, ...marks),
    values: values.map((value) => (typeof value === 'object' ? JSON.stringify(value) : value)),
  };
}
