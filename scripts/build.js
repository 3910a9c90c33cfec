import { spawnSync } from 'node:child_process';
import { chmodSync, cpSync, existsSync, readdirSync, statSync } from 'node:fs';

// TypeScript 7 builds; version 6 is installed too, because the Nest CLI needs it.
// Types are checked by `npm run typecheck`; leaving that out here keeps `npm start` quick.
const tsc = [
  'node_modules/typescript-native/bin/tsc',
  '-p',
  'tsconfig.build.json',
  '--noCheck',
  '--incremental',
];
const { status } = spawnSync(process.execPath, tsc, { stdio: 'inherit' });
if (status !== 0) process.exit(status ?? 1);

cpSync('libs/store', 'dist/libs/store', {
  recursive: true,
  filter: (path) => path.endsWith('.lua') || statSync(path).isDirectory(),
});
if (existsSync('dist/apps/cli/src/main.js')) chmodSync('dist/apps/cli/src/main.js', 0o755);

const changedAt = (path) => statSync(path, { throwIfNoEntry: false })?.mtimeMs ?? 0;
const consoleSources = ['apps/console', 'libs/contracts'].flatMap((folder) =>
  readdirSync(folder, { recursive: true }).map((name) => `${folder}/${name}`),
);
if (
  Math.max(...[...consoleSources, 'package-lock.json'].map(changedAt)) >
  changedAt('dist/apps/console/index.html')
) {
  const { build } = await import('vite');
  await build({ configFile: 'apps/console/vite.config.js', logLevel: 'warn' });
}
