import { readFileSync } from 'node:fs';
import { isBuiltin } from 'node:module';
import ts from 'typescript';
import { inCheckout } from '../cli/cli.fixture.js';
import { checkoutFiles, MANIFEST } from './package.fixture.js';

/** What is used without an import: the file that shows it, and the words there. */
const TOOLS: Record<string, [file: string, words: string]> = {
  '@bufbuild/buf': ['test/fleet/grpc-host.spec.ts', '.bin/buf'],
  '@nestjs/cli': ['nest-cli.json', 'nest-cli'],
  '@types/node': ['tsconfig.json', '"node"'],
  oxfmt: ['package.json', 'oxfmt --check'],
  oxlint: ['package.json', 'oxlint -c'],
  'oxlint-tsgolint': ['oxlint.config.js', 'typeAware: true'],
  'typescript-native': ['scripts/build.js', 'typescript-native'],
};

/** An import that TypeScript doesn't take for one. */
const REQUIRED = /createRequire\(import\.meta\.url\)(?:\.resolve)?\(\s*'([^']+)'/g;

const read = (file: string) => readFileSync(inCheckout(file), 'utf8');
/** The console is bundled, so its libraries are needed only to build it. */
const isShipped = (file: string) =>
  /^(apps|libs)\/(?!console\/)/.test(file) && !/\.(spec|fixture)\./.test(file);

function packagesUsedBy(files: string[]): Set<string> {
  const specifiers = files
    .map(read)
    .flatMap((text) => [
      ...ts.preProcessFile(text, true, true).importedFiles.map(({ fileName }) => fileName),
      ...[...text.matchAll(REQUIRED)].map(([, specifier]) => specifier!),
    ]);
  const names = specifiers
    .filter((specifier) => /^[@a-z]/.test(specifier) && !isBuiltin(specifier))
    .map((specifier) => /^(@[^/]+\/)?[^/]+/.exec(specifier)![0]);
  return new Set(names.filter((name) => name !== MANIFEST.name));
}

const code = (await checkoutFiles()).filter((file) => /\.([cm]?[jt]s|tsx)$/.test(file));
const dependencies = Object.keys(MANIFEST.dependencies);
const devDependencies = Object.keys(MANIFEST.devDependencies);
const usedToDevelop = packagesUsedBy(code.filter((file) => !isShipped(file)));

test('the dependencies are exactly what the shipped code imports', () => {
  expect([...packagesUsedBy(code.filter(isShipped))].sort()).toEqual(dependencies.toSorted());
});

test('what the rest imports is declared', () => {
  const benchmarked = Object.keys(JSON.parse(read('bench/package.json')).dependencies);
  const declared = new Set([...dependencies, ...devDependencies, ...benchmarked]);
  expect([...usedToDevelop].filter((name) => !declared.has(name))).toEqual([]);
});

test('each devDependency is used, and is no dependency as well', () => {
  function isUsed(name: string): boolean {
    const tool = TOOLS[name];
    if (tool) return read(tool[0]).includes(tool[1]);
    const typed = name.replace('@types/', '');
    return usedToDevelop.has(typed) || (typed !== name && dependencies.includes(typed));
  }
  expect(devDependencies.filter((name) => !isUsed(name) || dependencies.includes(name))).toEqual([]);
});
