const STYLES = { bold: 1, dim: 2, red: 31, green: 32, yellow: 33, cyan: 36 } as const;

/** Text, perhaps with a style. Escape codes are added only as it is written, so the text can never hold any. */
export type Span = string | { text: string; style: keyof typeof STYLES };

const styled =
  (style: keyof typeof STYLES) =>
  (text: string): Span => ({ text, style });

export const bold = styled('bold');
export const dim = styled('dim');
export const red = styled('red');
export const green = styled('green');
export const yellow = styled('yellow');
export const cyan = styled('cyan');

const BREAKS = /[\t\n\r\u2028\u2029]+/g;
/** With the marks that reverse the text after them. */
const CONTROLS = /[\p{Cc}\u202a-\u202e\u2066-\u2069]/gu;
/** Dropped whole, or their digits would be left as litter. */
const COLOUR_CODES = /\p{Cc}\[[\d;]{0,32}m/gu;

/** One line that a terminal shows and doesn't obey. */
export const clean = (text: string): string =>
  text.replace(BREAKS, ' ').replace(COLOUR_CODES, '').replace(CONTROLS, '');

export const textOf = (span: Span): string => clean(typeof span === 'string' ? span : span.text);

/** JSON escapes only the lower control characters by itself. The value stays the same. */
export const safeJson = (value: unknown, indent?: number): string =>
  JSON.stringify(value, null, indent).replace(CONTROLS, (control) =>
    control === '\n' ? control : `\\u${control.charCodeAt(0).toString(16).padStart(4, '0')}`,
  );

/** The only way by which the CLI prints. */
export class Terminal {
  /** Called when the reader has gone, as `head` does. */
  onClosed: () => void = () => undefined;
  private readonly hasColour: boolean;
  /** Kept from the start, since `muster dev --json` diverts the stream's own. */
  private readonly write: (text: string, written?: () => void) => unknown;

  constructor(stream: NodeJS.WriteStream, env: NodeJS.ProcessEnv) {
    this.hasColour = stream.isTTY && !env.NO_COLOR && env.TERM !== 'dumb';
    this.write = stream.write.bind(stream);
    stream.on('error', (error: NodeJS.ErrnoException) => {
      // Anything else, such as a full disk, has lost output that someone wanted.
      if (error.code !== 'EPIPE') process.exitCode = 1;
      this.onClosed();
    });
  }

  line(...spans: Span[]): void {
    this.write(`${spans.map((span) => this.paint(span)).join('')}\n`);
  }

  /** Keeps the breaks between the lines of a text. */
  lines(text: string): void {
    for (const line of text.split('\n')) this.line(line);
  }

  json(value: unknown): void {
    this.write(`${safeJson(value, 2)}\n`);
  }

  jsonLine(value: unknown): void {
    this.write(`${safeJson(value)}\n`);
  }

  flushed(): Promise<void> {
    return new Promise((resolve) => this.write('', resolve));
  }

  private paint(span: Span): string {
    const isPlain = typeof span === 'string' || !this.hasColour;
    return isPlain ? textOf(span) : `\x1b[${STYLES[span.style]}m${textOf(span)}\x1b[0m`;
  }
}

export const stdout = new Terminal(process.stdout, process.env);
export const stderr = new Terminal(process.stderr, process.env);

/** Exits once the output is written, whatever an agent's module still holds open. */
export async function exit(code: number): Promise<never> {
  process.exitCode = code;
  await Promise.all([stdout.flushed(), stderr.flushed()]);
  process.exit();
}
