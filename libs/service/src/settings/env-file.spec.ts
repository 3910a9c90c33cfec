import fc from 'fast-check';
import { parseEnvFile } from './env-file.js';

const parse = (text: string) => parseEnvFile(Buffer.from(text), '.env');

const FILE = String.raw`# A comment
PLAIN=one two
  # INDENTED=comment
export EXPORTED = é # a remark
	URL=amqp://me:a#b=c@host
EMPTY=
REMARK= # only
SINGLE='$HOME \n "x" # kept'
DOUBLE="a\nb \"x\" C:\dir" # a remark
LINES="one
two"

PLAIN=last wins`;

const VARIABLES = {
  PLAIN: 'last wins',
  EXPORTED: 'é',
  URL: 'amqp://me:a#b=c@host',
  EMPTY: '',
  REMARK: '',
  SINGLE: '$HOME \\n "x" # kept',
  DOUBLE: 'a\nb "x" C:\\dir',
  LINES: 'one\ntwo',
};

test.each([
  ['clean', Buffer.from(FILE)],
  ['with a BOM and CRLF', Buffer.from(`\ufeff${FILE}\n`.replaceAll('\n', '\r\n'))],
  ['in UTF-16LE', Buffer.from(`\ufeff${FILE}`, 'utf16le')],
  ['in UTF-16BE', Buffer.from(`\ufeff${FILE}`, 'utf16le').swap16()],
])('reads a file saved %s', (_how, bytes) => {
  expect(parseEnvFile(bytes, '.env')).toEqual(VARIABLES);
});

test('names each bad line, and quotes none', () => {
  expect(() => parse('A=1\nhunter2\nB="hunter2" x\nC=\'hunter2\nD=4\n')).toThrow(
    expect.objectContaining({
      mistakes: [
        '.env:2: expected NAME=value.',
        '.env:3: the value of B goes on after its closing quote.',
        '.env:4: the value of C has no closing quote.',
      ],
    }),
  );
});

test('takes a file up to its limit, and none beyond', () => {
  expect(parse(`A="${'x'.repeat(1_000_000)}"`).A).toHaveLength(1_000_000);
  expect(() => parse('#'.repeat(1_048_577))).toThrow('.env has 1048577 bytes, and the limit is 1048576');
});

test('any value survives double quotes', () => {
  const value = fc.string({
    unit: fc.constantFrom('a', 'n', ' ', '"', "'", '\\', '#', '=', '\n', '$', '😀'),
  });
  const survives = (text: string) => {
    expect(parse(`A=${JSON.stringify(text)}\nB=1`)).toEqual({ A: text, B: '1' });
  };
  fc.assert(fc.property(value, survives), { seed: 1 });
});
