import { execFileSync } from 'node:child_process';
import { mkdir } from 'node:fs/promises';
import { join } from 'node:path';
import { freePort, LOOPBACK } from '../../libs/local/src/servers/ports.js';
import { tether } from '../../libs/local/src/servers/tether.js';
import { eventually } from './eventually.js';
import { findExecutable, findProgram } from './further-programs.js';
import { freshFolder } from './services.js';

export const findRclone = () =>
  findProgram({
    title: 'rclone',
    name: 'rclone',
    oldestVersion: '1.65',
    condaVersion: '1',
    homebrewName: 'rclone',
    locate(bin) {
      const file = findExecutable('rclone', [bin]);
      const version = file && /v([\d.]+)/.exec(execFileSync(file, ['version']).toString())?.[1];
      return file && version ? { file, version } : undefined;
    },
  });

/** An S3 server that checks signatures, with one bucket, whose objects are the files in `folder`. */
export async function startS3(rclone: string) {
  const [root, port] = await Promise.all([freshFolder(), freePort()]);
  const folder = join(root, 'buckets', 'files');
  await mkdir(folder, { recursive: true });
  const args = ['serve', 's3', '--addr', `${LOOPBACK}:${port}`, '--auth-key', 'tester,secret', 'buckets'];
  const server = await tether({ file: rclone, args, cwd: root, env: { HOME: root } }, join(root, 'log'));
  const endpoint = `http://${LOOPBACK}:${port}`;
  await eventually(() => fetch(endpoint));
  const env = {
    MUSTER_BLOB_STORE: `s3://files/muster?endpoint=${endpoint}`,
    AWS_ACCESS_KEY_ID: 'tester',
    AWS_SECRET_ACCESS_KEY: 'secret',
    AWS_EC2_METADATA_DISABLED: 'true',
  };
  async function stop() {
    server.signal('SIGKILL');
    await server.ended();
  }
  return { env, folder: join(folder, 'muster'), stop };
}
