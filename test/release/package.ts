import { createRequire } from 'node:module';

interface Package {
  name: string;
  version: string;
  bin: Record<string, string>;
  exports: Record<string, string | { default: string }>;
}

export const PACKAGE = createRequire(import.meta.url)('../../package.json') as Package;
