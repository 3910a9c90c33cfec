// npm run release:fixture [-- --overwrite]
import { cpSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { parseArgs } from 'node:util';
import setUp from '../../support/global-setup.js';
import { findPostgres, startPostgres } from '../../support/postgres.js';
import { freshFolder, freshRedis, freshVhost } from '../../support/services.js';
import { PACKAGE } from '../package.js';
import { Fixture } from './fixture.js';
import { record } from './record.js';

const { values } = parseArgs({ options: { overwrite: { type: 'boolean' } } });
const fixture = new Fixture(PACKAGE.version);
if (fixture.exists && !values.overwrite) {
  console.error(
    `${fixture.folder} exists, and a released fixture must never change.\n` +
      `Raise the version in package.json to record another. If ${PACKAGE.version} is not released yet, add --overwrite.`,
  );
  process.exit(1);
}

const tearDown = await setUp();
const [redis, postgres, vhost, draft] = await Promise.all([
  freshRedis(),
  findPostgres().then(startPostgres),
  freshVhost(),
  freshFolder(),
]);
try {
  const blobStore = join(draft, 'blobs');
  await record({ amqpUrl: vhost.url, redisUrl: redis.url, archiveUrl: postgres.url, blobStore }, draft);
  rmSync(fixture.folder, { recursive: true, force: true });
  cpSync(draft, fixture.folder, { recursive: true });
  console.log(`Recorded ${fixture.folder}. Now run: npm test -- test/release`);
} finally {
  await Promise.all([redis.stop(), postgres.stop()]);
  await tearDown();
}
