import { type Json, MAX_CASES, parseJson, type ValidationCase } from '#contracts';
import { parseValue } from '#definitions';
import { CliError } from '../errors.js';
import { nameOfSource, readText } from './read-text.js';

const JSON_LINES = /\.(?:jsonl|ndjson)$/i;

const linesIn = (text: string, file: string): Json[] =>
  text.split(/\r\n|\r|\n/).flatMap((line, at) => (line.trim() ? [parseLine(line, file, at + 1)] : []));

const parseLine = (line: string, file: string, number: number): Json =>
  parseJson(line, `${file}, line ${number},`);

/** A list in YAML or JSON, or JSON Lines. The coordinator checks each case. */
export async function readCases(path: string): Promise<ValidationCase[]> {
  const [text, file] = [await readText(path), nameOfSource(path)];
  const cases = JSON_LINES.test(path) ? linesIn(text, file) : parseValue(text, file);
  if (Array.isArray(cases) && cases.length > 0 && cases.length <= MAX_CASES)
    return cases as unknown as ValidationCase[];
  const found = Array.isArray(cases) ? `${cases.length} cases` : 'no list';
  throw new CliError(
    'invalid-request',
    `${file} holds ${found}. It must be a list of 1 to ${MAX_CASES} cases, each with an input and perhaps an expect.`,
  );
}
