// Left out of the index, so that `muster --help` can load it alone.
import { createRequire } from 'node:module';
import { dirname } from 'node:path';

interface Manifest {
  version: string;
  dependencies: Record<string, string>;
  devDependencies: Record<string, string>;
}

const require = createRequire(import.meta.url);
const file = require.resolve('muster-bus/package.json');

/** Where Muster's own package is, in a clone or installed. */
export const PACKAGE_FOLDER = dirname(file);
export const MANIFEST = require(file) as Manifest;
export const VERSION = MANIFEST.version;
