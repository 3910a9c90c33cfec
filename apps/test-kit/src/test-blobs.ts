import { Readable } from 'node:stream';
import { type BlobRef, TaskError } from '#contracts';
import type { Operations } from '#control';
import type { BlobSource, Task, TaskBlobs } from '#sdk';
import type { Timekeeper } from './timekeeper.js';

/** A test fleet's files, which it keeps in memory. */
export class TestBlobs {
  constructor(
    private readonly blobs: Operations['blobs'],
    private readonly time: Pick<Timekeeper, 'run'>,
  ) {}

  async read(blob: Pick<BlobRef, '$blob'>): Promise<Readable> {
    const { bytes } = await this.time.run(this.blobs.read(blob.$blob));
    return Readable.from(bytes, { objectMode: false });
  }

  /** @param run Keeps the blob for as long as this run. */
  write(source: BlobSource, run?: string): Promise<BlobRef> {
    const chunks = typeof source === 'string' || source instanceof Uint8Array ? [source] : source;
    return this.time.run(this.blobs.write(Readable.from(chunks, { objectMode: false }), run));
  }
}

const refusing = (message: string) => (): Promise<never> =>
  Promise.reject(new TaskError(message, { retryable: false }));

/** A worker moves bytes over HTTP, which nothing serves here. */
export function withBlobs(task: Task, blobs: TestBlobs | undefined, run?: string): Task {
  const missing = refusing(
    'runAgent keeps no blobs. Give it those of a test fleet, as { blobs: fleet.blobs }.',
  );
  const value: TaskBlobs = {
    read: blobs ? (blob) => blobs.read(blob) : missing,
    write: blobs ? (source) => blobs.write(source, run) : missing,
    address: refusing('In a test, blobs have no address.'),
  };
  return Object.defineProperty(task, 'blobs', { value });
}
