export { type BlobFact, type BlobRecord, noSuchBlob } from './blob-machine.js';
export { blobName } from './run-blobs.js';
export { blobTicketOf, opensBlobs } from './tickets.js';
