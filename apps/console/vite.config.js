import { fileURLToPath } from 'node:url';

const here = (path) => fileURLToPath(new URL(path, import.meta.url));

export default {
  root: here('.'),
  // Relative, so that it also works behind a proxy that adds a prefix.
  base: './',
  resolve: { alias: [{ find: /^#contracts\/(.*)/, replacement: here('../../libs/contracts/src/$1.ts') }] },
  // The content security policy allows nothing inline.
  build: {
    outDir: here('../../dist/apps/console'),
    emptyOutDir: true,
    assetsInlineLimit: 0,
    // React's libraries say "use client", which means nothing without a server.
    rolldownOptions: { checks: { moduleLevelDirective: false } },
    license: { fileName: 'licences.md' },
  },
  server: { proxy: { '/v1': process.env.MUSTER_URL ?? 'http://127.0.0.1:7070' } },
};
