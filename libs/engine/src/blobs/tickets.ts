import { hash, timingSafeEqual } from 'node:crypto';
import type { Attempt } from '../kernel/node.js';
import type { Run } from '../kernel/run.js';

/** Unlike the attempt's token, it can't answer for the task, so it can be handed to another program. */
export const blobTicketOf = (run: Run, { seq, hlc }: Attempt): string =>
  hash('sha256', `blobs ${seq} ${hlc} ${run.terms.secret.text}`).slice(0, 32);

/** Whether the ticket is that of an attempt that has not ended. */
export function opensBlobs(run: Run | undefined, seq: number, ticket: string): boolean {
  const attempt = run?.attempts.get(seq);
  if (!run || !attempt || attempt.end) return false;
  const digestOf = (text: string): Buffer => hash('sha256', text, 'buffer');
  return timingSafeEqual(digestOf(blobTicketOf(run, attempt)), digestOf(ticket));
}
