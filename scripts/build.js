import { spawnSync } from 'node:child_process';
import {
  chmodSync,
  cpSync,
  existsSync,
  readdirSync,
  readFileSync,
  rmSync,
  statSync,
  writeFileSync,
} from 'node:fs';
import { join } from 'node:path';

const CONSOLE = join('apps', 'console');

const changedAt = (path) => statSync(path, { throwIfNoEntry: false })?.mtimeMs ?? 0;

/** TypeScript 7 builds; version 6 is installed too, because the Nest CLI needs it. */
function compile() {
  const tsc = 'node_modules/typescript-native/bin/tsc';
  // Types are checked by `npm run typecheck`; leaving that out here keeps `npm start` quick.
  const args = [tsc, '-p', 'tsconfig.build.json', '--noCheck', '--incremental'];
  const { status } = spawnSync(process.execPath, args, { stdio: 'inherit' });
  if (status !== 0) process.exit(status ?? 1);
  chmodSync('dist/apps/cli/src/main.js', 0o755);
}

function copyLua() {
  const filter = (path) => path.endsWith('.lua') || statSync(path).isDirectory();
  cpSync('libs/store', 'dist/libs/store', { recursive: true, filter });
}

/** The compiler leaves behind what it once made of a file that is now gone, and npm would pack it. */
function removeOrphans(folder) {
  for (const entry of readdirSync(join('dist', folder), { withFileTypes: true })) {
    const path = join(folder, entry.name);
    const source = path.replace(/\.(js|d\.ts)$/, '.ts');
    if (!existsSync(source)) rmSync(join('dist', path), { recursive: true });
    else if (entry.isDirectory() && path !== CONSOLE) removeOrphans(path);
  }
}

async function bundleConsole() {
  const sources = [CONSOLE, 'libs/contracts'].flatMap((folder) =>
    readdirSync(folder, { recursive: true }).map((name) => join(folder, name)),
  );
  const builtAt = changedAt(join('dist', CONSOLE, 'index.html'));
  if ([...sources, 'package-lock.json'].every((path) => changedAt(path) <= builtAt)) return;
  const { build } = await import('vite');
  await build({ configFile: join(CONSOLE, 'vite.config.js'), logLevel: 'warn' });
  completeNotices(join('dist', CONSOLE, 'licences.md'));
}

/** Vite takes each notice from its package. This one is published without, and refers to React's. */
function completeNotices(file) {
  const notice = readFileSync('node_modules/react/LICENSE', 'utf8');
  const heading = /^## react-compiler-runtime .*\n/m;
  writeFileSync(
    file,
    readFileSync(file, 'utf8').replace(heading, (line) => `${line}\n${notice}`),
  );
}

compile();
copyLua();
removeOrphans('apps');
removeOrphans('libs');
await bundleConsole();
