import { Composer, isAlias, isScalar, isSeq, Lexer, Parser } from 'yaml';
import type { Alias, CST, ErrorCode, ParsedNode, Scalar, YAMLMap } from 'yaml';
import { didYouMean, quoted, type Json } from '#contracts';
import { exactNumber, listTree, mapTree, repeatedKey, TextFlaw, tooDeep } from './tree.js';
import type { TextLimits, Tree } from './tree.js';

/** The library's checks of keys and aliases are quadratic, so `DocumentReader` does those. */
const OPTIONS = {
  schema: 'core',
  merge: false,
  resolveKnownTags: false,
  stringKeys: true,
  uniqueKeys: false,
};

/** What the parser's stack holds besides the open collections: the document and a scalar. */
const STACK_OVERHEAD = 2;

/** With a no-break space after its colon, a key and its value are valid YAML: one string. */
const FAILED_PAIR = /^[\w-]+:\u00a0/;

const LINE_HINTS: [RegExp, string][] = [
  [/^ *\t/, 'This line is indented with a tab, and YAML allows only spaces.'],
  [
    /(?:^ *|[:-])[^\S \t]/,
    'This line has a special space, such as a no-break space, in place of a plain one.',
  ],
  [/^```/, 'Remove the Markdown fence.'],
  [/^(?:---)?kind: \w+name: /, 'Its line breaks are gone. With curl, use --data-binary in place of -d.'],
  [/[:,[-] *\$\{\{/, 'Put quotes around a ${{ }} that holds ": " or " #", or that stands within { } or [ ].'],
  [/cron: *[*@]/, 'Put quotes around the cron expression.'],
  [/(?<!\$)\{\{/, 'An expression is written ${{ }}.'],
];

interface Anchored {
  tree: Tree;
  /** With the aliases within it written out. */
  characters: number;
  depth: number;
}

class DocumentReader {
  private readonly anchors = new Map<string, Anchored | undefined>();
  private readonly path: (string | number)[] = [];
  private deepest = 0;

  constructor(private readonly limits: TextLimits) {}

  read(node: ParsedNode): Tree {
    if (isAlias(node)) return this.alias(node);
    if (!node.anchor) return this.content(node);
    // Unset while its content is read, so that an alias can't make a circle.
    this.anchors.set(node.anchor, undefined);
    const { aliasCharactersLeft } = this.limits;
    const deepestOutside = this.deepest;
    this.deepest = this.path.length;
    const tree = this.content(node);
    const characters = node.range[1] - node.range[0] + aliasCharactersLeft - this.limits.aliasCharactersLeft;
    this.anchors.set(node.anchor, { tree, characters, depth: this.deepest - this.path.length });
    this.deepest = Math.max(this.deepest, deepestOutside);
    return tree;
  }

  private content(node: Exclude<ParsedNode, Alias.Parsed>): Tree {
    const offset = node.range[0];
    if (isScalar(node)) {
      if (node.type === 'PLAIN' && FAILED_PAIR.test(node.source)) {
        throw new TextFlaw('This colon does not end a key.', offset);
      }
      const value = node.value as Json;
      return {
        value: typeof value === 'number' ? exactNumber(value, node.source, offset, this.path) : value,
        offset,
      };
    }
    this.reach(1, offset);
    if (!isSeq(node)) return this.map(node);
    return listTree(
      node.items.map((item, index) => this.within(index, item)),
      offset,
    );
  }

  private alias({ source, range: [offset] }: Alias.Parsed): Tree {
    const anchored = this.anchors.get(source);
    if (!anchored) {
      const cause = this.anchors.has(source)
        ? 'stands within its own anchor.'
        : `has no anchor before it in its document.${didYouMean(source, this.anchors.keys())}`;
      throw new TextFlaw(`The alias ${quoted(`*${source}`)} ${cause}`, offset);
    }
    this.reach(anchored.depth, offset);
    this.limits.aliasCharactersLeft -= anchored.characters;
    if (this.limits.aliasCharactersLeft >= 0) return anchored.tree;
    throw new TextFlaw('With its aliases written out, this text is over the size limit.', offset);
  }

  private map(node: YAMLMap.Parsed): Tree {
    const members = new Map<string, Tree>();
    const ownKeys = new Set<string>();
    for (const pair of node.items) {
      const { value: key, type, range } = pair.key as Scalar.Parsed & { value: string };
      const keyOffset = range[0];
      if (ownKeys.has(key)) throw repeatedKey(quoted(key), keyOffset, [...this.path, key]);
      ownKeys.add(key);
      if (type === 'PLAIN') refuseMistypedKey(key, keyOffset, pair.value !== null);
      const tree = pair.value ? this.within(key, pair.value) : { value: null, offset: keyOffset };
      if (key === '<<' && type === 'PLAIN') merge(members, tree);
      else members.set(key, { ...tree, keyOffset });
    }
    return mapTree(members, node.range[0]);
  }

  private within(key: string | number, node: ParsedNode): Tree {
    this.path.push(key);
    const tree = this.read(node);
    this.path.pop();
    return tree;
  }

  private reach(levels: number, offset: number): void {
    this.deepest = Math.max(this.deepest, this.path.length + levels);
    if (this.deepest > this.limits.maxDepth) throw tooDeep(offset, this.limits);
  }
}

/** Both are valid YAML, and never what was meant. */
function refuseMistypedKey(key: string, offset: number, hasValue: boolean): void {
  if (/^\s/.test(key)) throw new TextFlaw('A key begins with a space.', offset);
  if (!hasValue && key.includes(':'))
    throw new TextFlaw(`Put a space after the colon in ${quoted(key)}.`, offset);
}

/** A map's own keys win over merged ones, and an earlier merged map over a later one. */
function merge(members: Map<string, Tree>, merged: Tree): void {
  for (const source of merged.items ?? [merged]) {
    if (!source.members)
      throw new TextFlaw('The merge key << takes a map, or a list of maps.', source.offset);
    for (const [key, member] of source.members) if (!members.has(key)) members.set(key, member);
  }
}

/** Stops at the first stray token or too deep a nesting, before either can cost much. */
function* tokensOf(text: string, limits: TextLimits): Generator<CST.Token> {
  const parser = new Parser();
  for (const lexeme of new Lexer().lex(text)) {
    for (const token of parser.next(lexeme)) {
      yield token;
      if (token.type === 'error') return;
    }
    if (parser.stack.length > limits.maxDepth + STACK_OVERHEAD) throw tooDeep(parser.offset - 1, limits);
  }
  yield* parser.end();
}

function flawOf(code: ErrorCode, message: string, offset: number): TextFlaw {
  if (code === 'NON_STRING_KEY') return new TextFlaw('A key must be text.', offset);
  return new TextFlaw(`${message.slice(0, 200).replace(/\p{Cc}/gu, ' ')}.`, offset);
}

/** Left alone, the composer makes an Error for every flaw: half a minute's work for a megabyte of commas. */
function impatientComposer(): Composer {
  let first: TextFlaw | undefined;
  const onError = (
    at: number | number[] | { offset: number },
    code: ErrorCode,
    message: string,
    isWarning?: boolean,
  ) => {
    if (isWarning && code !== 'TAG_RESOLVE_FAILED') return;
    const offset = typeof at === 'number' ? at : Array.isArray(at) ? (at[0] ?? 0) : at.offset;
    throw (first ??= flawOf(code, message, offset));
  };
  const composer = new Composer(OPTIONS);
  Reflect.set(composer, 'onError', onError);
  return composer;
}

function withHint(flaw: TextFlaw, text: string): TextFlaw {
  const start = flaw.offset === 0 ? 0 : text.lastIndexOf('\n', flaw.offset - 1) + 1;
  const [line = ''] = text.slice(start, start + 1000).split('\n', 1);
  const hint = LINE_HINTS.find(([symptom]) => symptom.test(line))?.[1];
  if (hint && flaw.code === 'malformed') flaw.message += ` ${hint}`;
  return flaw;
}

/** The documents that are not empty. Throws a `TextFlaw`. */
export function readYaml(text: string, limits: TextLimits): Tree[] {
  const trees: Tree[] = [];
  try {
    for (const { contents, errors } of impatientComposer().compose(tokensOf(text, limits), true)) {
      if (errors[0]) throw flawOf(errors[0].code, errors[0].message, errors[0].pos[0]);
      const isEmpty = !contents || contents.range[0] === contents.range[1];
      if (!isEmpty) trees.push(new DocumentReader(limits).read(contents));
    }
  } catch (error) {
    throw error instanceof TextFlaw ? withHint(error, text) : error;
  }
  return trees;
}
