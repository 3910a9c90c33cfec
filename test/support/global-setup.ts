import { once } from 'node:events';
import { mkdtemp, rm } from 'node:fs/promises';
import { createServer } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { messageOf } from '#contracts';
import { type PrivateRabbit, startRabbit } from '../../libs/local/src/servers/index.js';

/** Gives the run one folder for its servers' data, and one broker, which starts when a spec first asks at the socket. */
export default async function setUp() {
  const folder = await mkdtemp(join(tmpdir(), 'muster-test-'));
  process.env.TEST_RUN_FOLDER = folder;
  let starting: Promise<PrivateRabbit> | undefined;
  const desk = createServer((socket) => {
    socket.on('error', () => undefined);
    starting ??= startRabbit({ dataDir: join(folder, 'rabbit') });
    starting.then(
      ({ url, node }) => socket.end(JSON.stringify({ url, node })),
      (error: unknown) => socket.end(JSON.stringify({ error: messageOf(error) })),
    );
  });
  await once(desk.listen(join(folder, 'rabbit.sock')), 'listening');

  return async function tearDown() {
    desk.close();
    await (await starting?.catch(() => undefined))?.kill();
    await rm(folder, { recursive: true, force: true, maxRetries: 5 });
  };
}
