import { createRequire } from 'node:module';

export const { version: VERSION } = createRequire(import.meta.url)('muster-bus/package.json') as {
  version: string;
};
