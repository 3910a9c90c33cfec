/** Stands for a file in any payload. Whoever knows `$blob` can read the file, so it is as secret as the payload. */
export interface BlobRef {
  $blob: string;
  /** Of the file's bytes, in hex. */
  sha256: string;
  size: number;
}

/** Where one attempt may read and write blobs over HTTP, for as long as it lasts. */
export interface BlobAddress {
  url: string;
  token: string;
}

/** It reaches nobody and is not recorded, so it is free, and open to a verifier too. */
export const BLOB_ADDRESS_OP = 'blobs.address';

export const BLOB_ID = /^[0-9a-f]{48}$/;

/** Quotes within a JSON string are escaped, so text that merely looks like a reference doesn't match. */
const MENTION = /"\$blob":"([0-9a-f]{48})"/g;
const NONE: readonly string[] = [];

/** The ids that a payload refers to, given its compact JSON. */
export const blobsIn = (json: string): readonly string[] =>
  json.includes('"$blob"') ? Array.from(json.matchAll(MENTION), ([, id = '']) => id) : NONE;
