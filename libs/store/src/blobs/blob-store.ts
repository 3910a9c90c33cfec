import type { Readable } from 'node:stream';

/** Keeps files under keys of the form `NAMESPACE/NAME`, and knows nothing of what they mean. */
export interface BlobStore {
  /** Resolves once the bytes are durable. If it rejects, some may be left until `delete`. */
  put(key: string, bytes: Readable): Promise<void>;
  get(key: string): Promise<Readable | undefined>;
  /** One that is not there is no error. */
  delete(key: string): Promise<void>;
}
