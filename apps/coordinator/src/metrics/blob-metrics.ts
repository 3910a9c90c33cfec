import type { Observer } from '#control';
import type { Instruments } from './instruments.js';

export function blobMetrics(make: Instruments): NonNullable<Observer['blobMoved']> {
  const blobs = make.counter(
    'muster_blobs_total',
    ['namespace', 'change'],
    'Blobs written, read and deleted.',
  );
  const bytes = make.counter('muster_blob_bytes_total', ['namespace', 'change'], 'The sizes of those blobs.');
  return (namespace, change, size) => {
    blobs.inc({ namespace, change });
    bytes.inc({ namespace, change }, size);
  };
}
