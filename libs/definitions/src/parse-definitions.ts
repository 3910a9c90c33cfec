import { Refusal, type Limits } from '#contracts';
import { readDocument } from './compile/documents.js';
import { Field, type Reference } from './compile/field.js';
import { collectMistakes, refusalOf } from './compile/mistakes.js';
import type { Definition } from './definition.js';
import { Meter } from './meter.js';
import { SourceText } from './text/source-text.js';
import { TextFlaw, type Tree } from './text/tree.js';

export interface Source {
  /** Named in mistakes. An ending of `.json`, `.yaml` or `.yml` fixes the format, which is otherwise told from the text. */
  file?: string;
  text: string;
}

export interface ParsedDocument {
  definition: Definition;
  field: Field;
  references: Reference[];
}

/** Definitions that are sound by themselves. What they refer to is for `checkDefinitions`. */
export interface Parsed {
  definitions: Definition[];
  documents: ParsedDocument[];
  limits: Limits;
}

interface Unread {
  source: SourceText;
  tree: Tree;
}

function readSources(sources: readonly Source[], limits: Limits): Unread[] | Refusal {
  const { maxDefinitionBytes: limit, maxPayloadDepth: maxDepth } = limits;
  const bytes = sources.reduce((sum, { text }) => sum + Buffer.byteLength(text), 0);
  if (bytes > limit) {
    const message = `The definitions are ${bytes} bytes, over the limit of ${limit} bytes. Apply fewer at once.`;
    return new Refusal('payload-too-large', message, { limit });
  }
  const textLimits = { maxDepth, aliasCharactersLeft: limit - bytes };
  const documents: Unread[] = [];
  for (const { file, text } of sources) {
    const source = new SourceText(text, file);
    try {
      const trees = source.documents(textLimits).flatMap((tree) => tree.items ?? [tree]);
      for (const tree of trees) if (tree.value !== null) documents.push({ source, tree });
    } catch (error) {
      if (!(error instanceof TextFlaw)) throw error;
      const code =
        error.code === 'malformed' ? (`malformed-${source.format}` as const) : 'invalid-definition';
      return refusalOf(code, [source.mistake(error.message, error.offset, error.path)]);
    }
  }
  return documents;
}

function reportDuplicate({ definition: { kind, name }, field }: ParsedDocument, first: ParsedDocument): void {
  const { file, line = 1 } = first.field.at('name').mistake('');
  const place = file === undefined ? `line ${line}` : `${file}, line ${line}`;
  field.at('name').report(`Duplicate document: the ${kind} "${name}" is also defined at ${place}.`);
}

/** Gives each document of these YAML or JSON texts to `read`. Answers the mistakes of both, if there are any. */
export function readDocuments(
  sources: readonly Source[],
  limits: Limits,
  read: (document: Field) => void,
): Refusal | undefined {
  const unread = readSources(sources, limits);
  if (unread instanceof Refusal) return unread;
  const meter = new Meter();
  return collectMistakes((report) => {
    for (const { source, tree } of unread)
      read(new Field(tree, { source, limits, meter, references: [], report }));
  });
}

/** Reads, checks and compiles documents in YAML or JSON, as far as that needs no catalog. */
export function parseDefinitions(sources: readonly Source[], limits: Limits): Parsed | Refusal {
  const byIdentity = new Map<string, ParsedDocument>();
  const refusal = readDocuments(sources, limits, (field) => {
    const definition = readDocument(field);
    if (!definition?.name) return;
    const document = { definition, field, references: field.reading.references };
    const identity = `${definition.kind} ${definition.name}`;
    const first = byIdentity.get(identity);
    if (first) reportDuplicate(document, first);
    else byIdentity.set(identity, document);
  });
  const documents = [...byIdentity.values()];
  return refusal ?? { definitions: documents.map(({ definition }) => definition), documents, limits };
}
