import { isUtf8 } from 'node:buffer';
import type { IncomingHttpHeaders } from 'node:http';
import { type Json, parseJson, quoted, Refusal, Required, rules } from '#contracts';
import { decodeText, type Source } from '#definitions';
import { checked } from './checks.js';

const BODY = 'The request body';
const FILES_TYPE = 'application/vnd.muster.files+json';
/** No type at all, and curl's default, are taken for JSON. */
const JSON_TYPE = /^(|application\/(json|[\w.-]+\+json|x-www-form-urlencoded))$/;
const YAML_TYPE = /^((application|text)\/(x-)?yaml|text\/plain|application\/octet-stream)$/;
const LINES_TYPE = /^(|application\/(x-ndjson|jsonl|x-www-form-urlencoded))$/;
const FIRST_BYTE_OF_BOM = 0xef;

class FileShape {
  @Required(rules.label(4096)) file!: string;
  @Required({ expected: 'a string', accepts: (value) => typeof value === 'string' }) text!: string;
}

/** Undefined for an empty body, whatever its type is said to be. */
export function jsonIn(bytes: Buffer, headers: IncomingHttpHeaders): Json | undefined {
  if (bytes.length === 0) return undefined;
  const type = mediaTypeOf(headers);
  if (!JSON_TYPE.test(type)) throw unsupported(type, 'application/json');
  return parseJson(textIn(bytes), BODY);
}

/** The lines that are not blank, still unparsed. */
export function linesIn(bytes: Buffer, headers: IncomingHttpHeaders, limit: number): string[] {
  const type = mediaTypeOf(headers);
  if (!LINES_TYPE.test(type)) throw unsupported(type, 'application/x-ndjson');
  const lines: string[] = [];
  for (const [line] of textIn(bytes).matchAll(/\S[^\n]*/g)) {
    if (lines.push(line) > limit)
      throw new Refusal('limit-exceeded', `${BODY} has more than ${limit} lines, which is the limit.`, {
        limit,
      });
  }
  return lines;
}

export function sourcesIn(bytes: Buffer, headers: IncomingHttpHeaders): Source[] {
  const type = mediaTypeOf(headers);
  if (type === FILES_TYPE) return filesIn(jsonIn(bytes, headers));
  if (JSON_TYPE.test(type) || YAML_TYPE.test(type)) return [{ text: textIn(bytes) }];
  throw unsupported(type, `application/yaml, application/json or ${FILES_TYPE}`);
}

function filesIn(body: Json | undefined): Source[] {
  if (!Array.isArray(body))
    throw new Refusal('invalid-request', `${BODY} must be an array of { file, text }.`);
  return body.map((item, index) => checked(FileShape, item, `The file at index ${index}`));
}

function textIn(bytes: Buffer): string {
  const isPlain = bytes[0] !== FIRST_BYTE_OF_BOM && !bytes.includes(0) && isUtf8(bytes);
  return isPlain ? bytes.toString() : decodeText(bytes, BODY);
}

function mediaTypeOf(headers: IncomingHttpHeaders): string {
  const { 'content-type': type = '', 'content-encoding': encoding = 'identity' } = headers;
  if (encoding.toLowerCase() !== 'identity') {
    const message = `Content-Encoding ${quoted(encoding)} is not supported. Send the body uncompressed.`;
    throw new Refusal('unsupported-media-type', message);
  }
  return (type.split(';', 1)[0] ?? '').trim().toLowerCase();
}

const unsupported = (type: string, wanted: string): Refusal =>
  new Refusal(
    'unsupported-media-type',
    `Content-Type ${quoted(type)} is not supported here. Send ${wanted}.`,
  );
