/** Mermaid draws no diagram of more than 50,000 characters, and parses no flowchart of more than 500 edges. */
const MAX_CHARACTERS = 48_000;
const MAX_ITEMS = 480;
const MAX_TEXT_LENGTH = 100;

const CONTROLS = /[\p{Cc}\p{Cs}\p{Zl}\p{Zp}\u202a-\u202e\u2066-\u2069]+/gu;
/** All but what means nothing in any of Mermaid's grammars. Its lexer finds "direction TB" even within quotes. */
const SYNTAX = /[^\p{L}\p{N} .,/@…×-]|(?<=direction) /giu;

/** Any text as one short line that Mermaid shows and doesn't obey. */
export function plain(text: string): string {
  const characters = Array.from(
    text
      .slice(0, 2 * MAX_TEXT_LENGTH + 2)
      .replace(CONTROLS, ' ')
      .trim(),
  );
  const short =
    characters.length > MAX_TEXT_LENGTH ? [...characters.slice(0, MAX_TEXT_LENGTH), '…'] : characters;
  return short.join('').replace(SYNTAX, (character) => `#${character.codePointAt(0) ?? 0};`);
}

/** A diagram's lines, within what Mermaid will draw. No name is ever an id, since an agent can be called `end`. */
export class Drawing {
  /** How many items there was no room for. */
  leftOut = 0;
  private readonly ids = new Map<string, string>();
  private readonly declarations: string[] = [];
  private readonly items: string[] = [];
  private characters = 0;

  constructor(private readonly heading: string) {}

  /** The id of what this key names, which is declared when it is first met. */
  idOf(key: string, declaration: (id: string) => string): string {
    const known = this.ids.get(key);
    if (known !== undefined) return known;
    const id = `n${this.ids.size}`;
    this.ids.set(key, id);
    this.keep(this.declarations, declaration(id));
    return id;
  }

  /** Draws one item, if there is room. */
  add(draw: () => string | undefined): void {
    if (this.items.length >= MAX_ITEMS || this.characters >= MAX_CHARACTERS) {
      this.leftOut += 1;
      return;
    }
    const line = draw();
    if (line !== undefined) this.keep(this.items, line);
  }

  /** `notice` gives the line that says what was left out. */
  finish(notice: (text: string) => string): string {
    const last = this.leftOut > 0 ? [notice(`${this.leftOut} more are left out`)] : [];
    return `${[this.heading, ...this.declarations, ...this.items, ...last].join('\n  ')}\n`;
  }

  private keep(lines: string[], line: string): void {
    lines.push(line);
    this.characters += line.length + '\n  '.length;
  }
}
