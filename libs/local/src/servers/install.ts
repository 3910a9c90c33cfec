import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { closeSync, existsSync, openSync } from 'node:fs';
import { rm, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { logTail, tether } from './tether.js';

/** A conda environment can't be moved into place once whole, so a file written last says that it is. */
const WHOLE = '.installed';

export const isInstalled = (prefix: string): boolean => existsSync(join(prefix, WHOLE));

/** The caller holds the lock on the prefix's parent folder. */
export async function installFromConda(
  micromamba: string,
  specs: string[],
  prefix: string,
  env: NodeJS.ProcessEnv,
): Promise<void> {
  await rm(prefix, { recursive: true, force: true });
  const logFile = `${prefix}.log`;
  const args = [
    'create',
    '--yes',
    '--prefix',
    prefix,
    '--override-channels',
    '--channel',
    'conda-forge',
    ...specs,
  ];
  const installer = await tether({ file: micromamba, args, cwd: dirname(prefix), env }, logFile);
  if ((await installer.ended()) !== 0) throw new Error(`micromamba failed:\n${await logTail(logFile)}`);
  await writeFile(join(prefix, WHOLE), '');
}

/**
 * Debian starts a package's service at once, and at every boot. A policy that answers 101 forbids the first,
 * and systemd's offline mode does so where the machine has a policy of its own. `disable` undoes the second.
 */
const APT_INSTALL = `
  export DEBIAN_FRONTEND=noninteractive SYSTEMD_OFFLINE=1
  policy=/usr/sbin/policy-rc.d
  if [ ! -e $policy ]; then
    trap 'rm -f $policy' EXIT
    trap 'exit 1' HUP INT TERM
    printf '#!/bin/sh\\nexit 101\\n' >$policy && chmod 755 $policy
  fi
  services=$2
  [ "$2" != rabbitmq-server ] || command -v epmd || services="$services epmd.socket epmd.service"
  "$1" update
  "$1" install --yes --no-install-recommends --no-upgrade -o DPkg::Lock::Timeout=120 "$2" || exit
  update-rc.d "$2" disable
  systemctl disable $services || true
`;

/** Not tethered: killed halfway, dpkg would leave the system's packages for a person to mend. */
export async function installFromApt(
  aptGet: string,
  name: string,
  logFile: string,
  env: NodeJS.ProcessEnv,
): Promise<void> {
  const log = openSync(logFile, 'w');
  const installer = spawn('/bin/sh', ['-c', APT_INSTALL, 'install', aptGet, name], {
    env: { ...env, PATH: `${env.PATH ?? ''}:/usr/sbin:/usr/bin:/sbin:/bin` },
    detached: true,
    stdio: ['ignore', log, log],
  });
  closeSync(log);
  await once(installer, 'exit');
  if (installer.exitCode !== 0) throw new Error(`apt-get failed:\n${await logTail(logFile)}`);
}
