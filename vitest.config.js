import { readFileSync } from 'node:fs';
import { availableParallelism } from 'node:os';
import { fileURLToPath } from 'node:url';

const { name, imports, exports } = JSON.parse(readFileSync(new URL('package.json', import.meta.url), 'utf8'));
const entries = Object.entries(exports).map(([path, built]) => [name + path.slice(1), built]);

/** Specs import the source of what package.json names in dist/. */
const alias = [...Object.entries(imports), ...entries]
  .filter(([, built]) => built.endsWith('.js'))
  .map(([specifier, built]) => ({
    find: new RegExp(`^${specifier.replace('*', '(.*)')}$`),
    replacement: fileURLToPath(
      new URL(
        built
          .replace('dist/', '')
          .replace('*', () => '$1')
          .replace(/js$/, 'ts'),
        import.meta.url,
      ),
    ),
  }));

export default {
  resolve: { alias },
  test: {
    include: ['{apps,libs,test}/**/*.spec.ts'],
    globals: true,
    testTimeout: 120_000,
    hookTimeout: 120_000,
    // Each worker loads a module once for all its specs, which more than halves their cost.
    isolate: false,
    // Many specs mostly wait for servers.
    maxWorkers: Math.min(4, availableParallelism() + 1),
    reporters: ['default', './scripts/totals-reporter.js'],
    globalSetup: 'test/support/global-setup.ts',
  },
};
