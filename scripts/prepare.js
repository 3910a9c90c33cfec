// npm's `prepare`: builds the package when it is packed, linked or installed from git.
import { existsSync } from 'node:fs';

const { npm_command: command, npm_package_resolved: origin } = process.env;
// npm names the package's origin unless it is only installing the package's own dependencies.
const isOwnInstall = ['ci', 'install'].includes(command) && !origin;
// npm also runs this in an installed copy that is packed or linked. That has no sources, and may be read-only.
const hasSources = existsSync('tsconfig.build.json');

// npm hands --global down to the install that it runs in its clone, and ends by linking to that, once it is gone.
if (process.env.npm_config_global === 'true' && process.env._PACOTE_NO_PREPARE_) {
  console.error("npm can't install this globally from git. Run `npm pack GIT_URL`, and install the tarball.");
  process.exit(1);
}

if (hasSources && !isOwnInstall) {
  delete process.env.npm_package_resolved;
  process.argv.push('--no-servers');
  await import('./set-up.js');
}
