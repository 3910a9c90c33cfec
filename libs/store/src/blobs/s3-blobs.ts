import type { Readable } from 'node:stream';
import { DeleteObjectCommand, GetObjectCommand, NoSuchKey, S3Client } from '@aws-sdk/client-s3';
import { Upload } from '@aws-sdk/lib-storage';
import type { BlobStore } from './blob-store.js';

/** An upload holds this many parts of 5 MiB, besides the one that it is filling. */
const PARTS_IN_FLIGHT = 2;
const TIMEOUTS = { connectionTimeout: 5000, socketTimeout: 60_000 };

/** Takes `s3://BUCKET/PREFIX?endpoint=URL&region=NAME`. Credentials are found as by any AWS tool. */
export class S3Blobs implements BlobStore {
  private readonly client: S3Client;
  private readonly bucket: string;
  private readonly prefix: string;

  constructor({ hostname, pathname, searchParams }: URL) {
    const endpoint = searchParams.get('endpoint') ?? undefined;
    this.bucket = hostname;
    this.prefix = `${decodeURIComponent(pathname)}/`.replace(/^\/+/, '').replace(/\/+$/, '/');
    this.client = new S3Client({
      endpoint,
      region: searchParams.get('region') ?? (endpoint && 'us-east-1'),
      forcePathStyle: endpoint !== undefined,
      requestHandler: TIMEOUTS,
      // Many compatible servers refuse the newer checksums, and each blob has a hash of its own.
      requestChecksumCalculation: 'WHEN_REQUIRED',
      responseChecksumValidation: 'WHEN_REQUIRED',
    });
  }

  async put(key: string, bytes: Readable): Promise<void> {
    const params = { ...this.place(key), Body: bytes };
    await new Upload({ client: this.client, params, queueSize: PARTS_IN_FLIGHT }).done();
  }

  async get(key: string): Promise<Readable | undefined> {
    try {
      return (await this.client.send(new GetObjectCommand(this.place(key)))).Body as Readable;
    } catch (error) {
      if (error instanceof NoSuchKey) return undefined;
      throw error;
    }
  }

  async delete(key: string): Promise<void> {
    await this.client.send(new DeleteObjectCommand(this.place(key)));
  }

  private place(key: string): { Bucket: string; Key: string } {
    return { Bucket: this.bucket, Key: this.prefix + key };
  }
}
