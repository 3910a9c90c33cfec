import { readdirSync, readFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { format } from 'node:util';

export interface Sample {
  page: string;
  /** Such as `docs/agents.md:5`. */
  place: string;
  language: string;
  code: string;
}

export const ROOT = fileURLToPath(new URL('../../', import.meta.url));

const FENCED = /^( *)```(\w*).*\n([^]*?)^\1```/gm;

export function samplesOf(page: string): Sample[] {
  const text = readFileSync(ROOT + page, 'utf8');
  return [...text.matchAll(FENCED)].map(({ 1: indent, 2: language, 3: code, index }) => ({
    page,
    place: `${page}:${text.slice(0, index).split('\n').length}`,
    language: language!,
    code: code!.replace(new RegExp(`^${indent}`, 'gm'), ''),
  }));
}

export const withoutSamples = (text: string): string => text.replace(FENCED, '');

export function allPages(): string[] {
  const filesIn = (folder: string) =>
    readdirSync(ROOT + folder, { recursive: true, encoding: 'utf8' }).map((file) => `${folder}/${file}`);
  return ['README.md', ...filesIn('docs'), ...filesIn('examples')].filter((file) => file.endsWith('.md'));
}

export const allSamples = (): Sample[] => allPages().flatMap(samplesOf);

/** The code of the one block on a page that has this text. Give both as plain literals: samples.spec.ts looks for them. */
export function sample(page: string, text: string): string {
  const found = samplesOf(page).filter(({ code }) => code.includes(text));
  if (found.length !== 1) throw new Error(`${found.length} samples in ${page} have "${text}", and not one.`);
  return found[0]!.code;
}

const COMMAND = /(?:^|[|(]\s*|^(?:\w+=\S+ )+|\) )(?:npx )?muster ((?:'[^']*'|"[^"]*"|[^\n#|>)&'"])+)/gm;
const WORD = /(?:'[^']*'|"[^"]*"|[^\s'"])+/g;

/** The arguments of each `muster` command in a shell sample. */
export const commandsIn = (code: string): string[][] =>
  [...code.replaceAll('\\\n', ' ').matchAll(COMMAND)].map(([, line]) =>
    line!.match(WORD)!.map((word) => word.replace(/^(['"])(.*)\1$/s, '$2')),
  );

const AsyncFunction = (async () => undefined).constructor as FunctionConstructor;

/**
 * Runs TypeScript or JavaScript in this process: a module, statements that may `await` and `return`, or a lone `run`
 * method, which becomes `exports.run`. `scope` gives its free variables.
 */
export async function runSample(code: string, scope: Record<string, unknown> = {}) {
  const { default: ts } = await import('typescript');
  const source = /^(?:async )?run\(/.test(code) ? `export const { run } = { ${code} };` : code;
  const { outputText, diagnostics = [] } = ts.transpileModule(source, {
    reportDiagnostics: true,
    compilerOptions: {
      module: ts.ModuleKind.CommonJS,
      target: ts.ScriptTarget.ES2023,
      experimentalDecorators: true,
    },
  });
  if (diagnostics[0])
    throw new SyntaxError(ts.flattenDiagnosticMessageText(diagnostics[0].messageText, '\n'));

  const modules = new Map<string, object>();
  for (const [, name] of outputText.matchAll(/require\("(.+?)"\)/g))
    modules.set(name!, { ...(await import(name!)), __esModule: true });
  const exports: Record<string, any> = {};
  const printed: string[] = [];
  const console = { log: (...values: unknown[]) => printed.push(format(...values)) };
  const given = { require: (name: string) => modules.get(name), exports, console, ...scope };
  // In a block, so that the sample may declare a name that the scope has too.
  const value: any = await new AsyncFunction(...Object.keys(given), `'use strict'; {${outputText}\n}`)(
    ...Object.values(given),
  );
  return { exports, value, printed };
}
