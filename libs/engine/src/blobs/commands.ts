export type BlobCommand =
  /** Before any byte is written, so that an upload that is cut short leaves nothing unaccounted for. */
  | { type: 'begin-blob'; run: string | undefined }
  | { type: 'finish-blob'; sha256: string; size: number }
  | { type: 'abandon-blob' }
  | { type: 'hold-blob'; run: string }
  /** The run has been erased. */
  | { type: 'release-blob'; run: string }
  /** Of its holders, these are no longer kept. */
  | { type: 'check-blob'; gone: string[] };
