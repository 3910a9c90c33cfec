import { Readable } from 'node:stream';
import { text } from 'node:stream/consumers';
import { Refusal } from '#contracts';
import { objectionTo, STORED_FORMAT } from '../format.js';
import type { BlobStore } from './blob-store.js';

/** Every release looks here, so it can never move. No namespace's name has a dot. */
const FORMAT_KEY = 'format.txt';

/** Marks a blob store with its format at the first upload, and leaves alone one whose format is a later release's. */
export class MarkedBlobs implements BlobStore {
  constructor(private readonly blobs: BlobStore) {}

  async put(key: string, bytes: Readable): Promise<void> {
    if (!(await this.checkMark()))
      await this.blobs.put(FORMAT_KEY, Readable.from([Buffer.from(`${STORED_FORMAT}\n`)]));
    await this.blobs.put(key, bytes);
  }

  async get(key: string): Promise<Readable | undefined> {
    await this.checkMark();
    return this.blobs.get(key);
  }

  async delete(key: string): Promise<void> {
    await this.checkMark();
    await this.blobs.delete(key);
  }

  /** Answers whether there is one. An empty file is none: another coordinator is writing it, or crashed as it did. */
  private async checkMark(): Promise<boolean> {
    const file = await this.blobs.get(FORMAT_KEY);
    const mark = file && (await text(file)).trim();
    if (!mark) return false;
    const objection = objectionTo('The blob store', mark);
    if (objection) throw new Refusal('unavailable', objection);
    return true;
  }
}
