import type { Readable } from 'node:stream';
import type { BlobRef } from '#contracts';
import { type BlobRoute, type BlobSource, downloadBlob, uploadBlob } from '#worker/blob-transfer';
import { MusterError } from './muster-error.js';
import { Routes } from './routes.js';

/** Files, which stream to and from the coordinator and are never held whole in memory. */
export class BlobRoutes extends Routes {
  /** Gives a reference that can stand in any payload. A blob that no run refers to is kept for a day. */
  write(source: BlobSource, { signal }: { signal?: AbortSignal } = {}): Promise<BlobRef> {
    return uploadBlob(this.route(signal), source);
  }

  read(blob: Pick<BlobRef, '$blob'>, { signal }: { signal?: AbortSignal } = {}): Promise<Readable> {
    return downloadBlob(this.route(signal), blob);
  }

  private route(signal: AbortSignal | undefined): BlobRoute {
    const { url, headers } = this.transport;
    return { url: `${url}/v1/blobs`, headers, signal, failure: (...about) => new MusterError(...about) };
  }
}
