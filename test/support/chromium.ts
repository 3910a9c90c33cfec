import { execFileSync } from 'node:child_process';
import { chromium } from 'playwright-core';
import { findExecutable, findProgram } from '../../libs/local/src/servers/index.js';

const QUIET = [
  '--disable-gpu',
  '--disable-quic',
  '--disable-background-networking',
  '--disable-component-update',
  '--disable-sync',
];

export const findChromium = () =>
  findProgram({
    title: 'Chromium',
    name: 'chromium',
    oldestVersion: '123',
    homebrewName: 'chromium',
    locate(bin) {
      const file = ['chromium', 'chromium-browser', 'google-chrome']
        .map((name) => findExecutable(name, [bin]))
        .find(Boolean);
      const version =
        file && /\d+\.[\d.]+/.exec(execFileSync(file, ['--version'], { stdio: 'pipe' }).toString())?.[0];
      return file && version ? { file, version } : undefined;
    },
  });

export const launchChromium = (executablePath: string) => chromium.launch({ executablePath, args: QUIET });
