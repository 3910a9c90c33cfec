import { statSync } from 'node:fs';
import { resolve } from 'node:path';
import { type Field, type Keys, read, type Reader } from '#definitions';
import type { Site } from '../host.js';
import { variableName } from '../variables.js';
import type { Program } from './run-program.js';

const argument: Reader<string> = (field) => {
  const { value } = field;
  // YAML would make 1.1 of 1.10.
  if (typeof value !== 'string') return field.expected('text (put it in quotes)', '?');
  if (value.includes('\0')) field.report("An argument can't hold a zero byte.");
  if (value.includes('${{')) field.report('Arguments are fixed. The program gets its input on stdin.');
  return value;
};

const commandLine: Reader<string[]> = (field) => {
  const words = field.items.map(argument);
  return words[0]
    ? words
    : field.expected('a program and its arguments as a list, such as [python3, agent.py]', []);
};

function folderFrom(start: string, field: Field): string {
  const folder = resolve(start, read.text(field));
  try {
    if (!statSync(folder).isDirectory()) field.report(`${folder} is not a folder.`);
  } catch {
    field.report(`There is no folder at ${folder}.`);
  }
  return folder;
}

/** Reads `command`, `cwd` and `env`. */
export function readProgram(keys: Keys, { folder, variables }: Site): Program {
  const [file = '', ...args] = keys.required('command', commandLine);
  const cwd = keys.optional('cwd', (field) => folderFrom(folder, field)) ?? folder;
  const allowed = keys.optional('env', read.setOf(variableName)) ?? [];
  const passedOn = Object.fromEntries(allowed.map((name) => [name, variables.take(name)]));
  return { file, args, cwd, env: { PATH: variables.searchPath, ...passedOn } };
}

/** Every file that its command line may name. */
export const filesOf = ({ file, args, cwd }: Program): string[] =>
  [file, ...args].map((word) => resolve(cwd, word));
