import type { Mistake } from '#contracts';
import { formatPath, type Path } from '../path.js';
import { readJson } from './json.js';
import { TextFlaw, type TextLimits, type Tree } from './tree.js';
import { readYaml } from './yaml.js';

const STARTS_AS_JSON = /^[\s[]*(?:\{\s*"|\[\s*["\d])/;
const DOCUMENT_MARKER = /^---/m;

/** YAML would take most JSON as it stands, but would also read `{"a": tru}` as a string. */
function formatOf(text: string, file = ''): 'json' | 'yaml' {
  if (/\.json$/i.test(file)) return 'json';
  if (/\.ya?ml$/i.test(file)) return 'yaml';
  return STARTS_AS_JSON.test(text.slice(0, 1000)) && !DOCUMENT_MARKER.test(text) ? 'json' : 'yaml';
}

/** The text of one file or request, in YAML or JSON. */
export class SourceText {
  readonly format: 'json' | 'yaml';
  private readonly text: string;

  constructor(
    text: string,
    readonly file?: string,
  ) {
    // Files that were joined together have a byte order mark at the start of a later line.
    this.text = text.replace(/\r\n?/g, '\n').replace(/^\ufeff+/gm, '');
    this.format = formatOf(this.text, file);
  }

  /** Throws a `TextFlaw`. */
  documents(limits: TextLimits): Tree[] {
    const zero = this.text.indexOf('\0');
    if (zero >= 0) throw new TextFlaw('This is a zero byte: the text may be UTF-16, read as UTF-8.', zero);
    return this.format === 'json' ? readJson(this.text, limits) : readYaml(this.text, limits);
  }

  mistake(message: string, offset: number, path: Path): Mistake {
    const lines = this.text.slice(0, offset).split('\n');
    return {
      message,
      ...(path.length > 0 && { path: formatPath(path) }),
      ...(this.file !== undefined && { file: this.file }),
      line: lines.length,
      column: (lines.at(-1)?.length ?? 0) + 1,
    };
  }
}

/** Such as `flows.yaml, line 7, column 12, at steps.triage.agent: Unknown agent…`. */
export function formatMistake({ file, line, column = 1, path, message }: Mistake): string {
  if (line === undefined) return message;
  const place = [file, `line ${line}`, `column ${column}`, path && `at ${path}`];
  return `${place.filter(Boolean).join(', ')}: ${message}`;
}
