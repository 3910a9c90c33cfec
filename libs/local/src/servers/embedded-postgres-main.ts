import { existsSync } from 'node:fs';
import { rename, rm } from 'node:fs/promises';
import { constants, setPriority } from 'node:os';
import { dirname } from 'node:path';
import { PGlite } from '@electric-sql/pglite';
import { vector } from '@electric-sql/pglite-pgvector';
import { messageOf } from '#contracts';
import type { Row } from '#store';
import type { Answer, Question } from './embedded-postgres.js';
import { tryLock } from './folder-lock.js';

const [dataDir = ''] = process.argv.slice(2);
let opening: Promise<PGlite> | undefined;
let isLocked = false;

async function open(): Promise<PGlite> {
  isLocked ||= (await tryLock(dirname(dataDir))) !== undefined;
  if (!isLocked) throw new Error(`${dirname(dataDir)} is in use by another muster dev.`);
  if (!existsSync(dataDir)) {
    // Made aside, so that a folder of this name always holds a whole database.
    const draft = `${dataDir}.new`;
    await rm(draft, { recursive: true, force: true });
    await (await PGlite.create(draft)).close();
    await rename(draft, dataDir);
  }
  return PGlite.create(dataDir, { extensions: { vector } });
}

async function answer({ id, statements }: Question): Promise<Answer> {
  try {
    const database = await (opening ??= open().catch((error: unknown) => {
      opening = undefined;
      throw error;
    }));
    return await database.transaction(async (transaction) => {
      let rows: Row[] = [];
      for (const { text, values } of statements) ({ rows } = await transaction.query<Row>(text, values));
      return { id, rows };
    });
  } catch (error) {
    return { id, error: messageOf(error) };
  }
}

async function close(): Promise<void> {
  const database = await opening;
  // Queues behind the transactions that have been asked for.
  await database?.query('checkpoint');
  await database?.close();
}

setPriority(constants.priority.PRIORITY_BELOW_NORMAL);
process.on('message', (question: Question) => {
  // With a callback, an answer that nobody is left to hear is no error.
  void answer(question).then((reply) => process.send?.(reply, () => undefined));
});
process.once('disconnect', () => void close().finally(() => process.exit()));
