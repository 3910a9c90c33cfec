import { createHash } from 'node:crypto';
import { appendFile, readFile } from 'node:fs/promises';
import { findCustomer } from './records.js';

export interface Terms {
  order: string;
  customer: string;
  cents: number;
}

interface Entry extends Terms {
  receipt: string;
  method: string;
  status: 'settled' | 'declined';
}

const LEDGER = new URL('.ledger.jsonl', import.meta.url);

export async function readLedger(): Promise<Entry[]> {
  // This flag makes the file if there is none yet.
  const lines = (await readFile(LEDGER, { encoding: 'utf8', flag: 'a+' })).split('\n');
  return lines.filter(Boolean).map((line) => JSON.parse(line) as Entry);
}

/** Pays at most once for a key. Like many payment APIs, it gives a receipt for a payment that it declines, too. */
export async function pay(terms: Terms, method: string, idempotencyKey: string): Promise<Entry> {
  const receipt = `R-${createHash('sha256').update(idempotencyKey).digest('hex').slice(0, 8)}`;
  const earlier = (await readLedger()).find((entry) => entry.receipt === receipt);
  if (earlier) return earlier;
  const { methods } = await findCustomer(terms.customer);
  const isOpen = methods.find(({ id }) => id === method)?.isOpen;
  const entry: Entry = { receipt, ...terms, method, status: isOpen ? 'settled' : 'declined' };
  await appendFile(LEDGER, `${JSON.stringify(entry)}\n`);
  return entry;
}
