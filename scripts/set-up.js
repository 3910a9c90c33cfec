// Readies a clone for any other script. It runs before anything is installed, so it imports only from Node.
import { spawnSync } from 'node:child_process';
import { existsSync, readFileSync } from 'node:fs';

const packagesIn = (file) => (existsSync(file) ? JSON.parse(readFileSync(file, 'utf8')).packages : {});

/** npm lists what it installed in a lock file of its own, and writes that last. */
function isInstallCurrent() {
  const installed = packagesIn('node_modules/.package-lock.json');
  return Object.entries(packagesIn('package-lock.json')).every(
    ([path, { version, optional }]) =>
      path === '' || (path in installed ? installed[path].version === version : optional),
  );
}

/** Its output goes to stderr, which leaves stdout to the script that follows. */
function run(command, ...args) {
  const { status, error } = spawnSync(command, args, { stdio: ['ignore', 2, 2] });
  if (status !== 0) fail(`${[command, ...args].join(' ')} failed. ${error?.message ?? ''}`);
}

function fail(message) {
  console.error(message);
  process.exit(1);
}

// An npm that runs this script hands down its own flags, such as those of `npm pack --dry-run` or `npm link`.
const FLAGS = ['--include=dev', '--global=false', '--dry-run=false', '--no-audit', '--no-fund'];

if (!isInstallCurrent()) {
  console.error('Installing the dependencies…');
  run('npm', 'ci', ...FLAGS, '--loglevel=error');
}
run(process.execPath, 'scripts/build.js');

if (!process.argv.includes('--no-servers')) {
  const { findRabbit, findRedis } = await import('../dist/libs/local/src/servers/index.js');
  try {
    if (!process.env.MUSTER_REDIS_URL) await findRedis();
    if (!process.env.MUSTER_AMQP_URL) await findRabbit();
  } catch (error) {
    fail(error.message);
  }
}
