import { createHash } from 'node:crypto';
import { appendFileSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { TaskError } from 'muster-bus';
import type { Rules } from './tariff.js';

export interface Customer {
  id: string;
  name: string;
  passport: string;
}

export interface Sanctions {
  version: string;
  clearanceSeconds: number;
  names: string[];
}

export interface Payment {
  customer: string;
  iban: string;
  totalCents: number;
}

type Entry = Payment & { receipt: string };

/** The bank's files. Nothing here waits, so no other task comes between a look at the ledger and a payment. */
export class Bank {
  constructor(private readonly folder = fileURLToPath(new URL('.', import.meta.url))) {}

  rules(): Rules {
    return this.read('rules.json') as Rules;
  }

  sanctions(): Sanctions {
    return this.read('sanctions.json') as Sanctions;
  }

  customer(id: string): Customer & { openingCents: number } {
    const all = this.read('customers.json') as (Customer & { openingCents: number })[];
    const found = all.find((customer) => customer.id === id);
    if (found) return found;
    throw new TaskError(`There is no customer ${id}.`, { code: 'no-record', retryable: false });
  }

  ledger(): Entry[] {
    return this.readLines('.ledger.jsonl') as Entry[];
  }

  /** Pays at most once for a key. */
  pay(payment: Payment, idempotencyKey: string): Entry {
    const receipt = `T-${createHash('sha256').update(idempotencyKey).digest('hex').slice(0, 12)}`;
    const entries = this.ledger().filter(({ customer }) => customer === payment.customer);
    const earlier = entries.find((entry) => entry.receipt === receipt);
    if (earlier) return earlier;
    const spentCents = entries.reduce((sum, { totalCents }) => sum + totalCents, 0);
    if (spentCents + payment.totalCents > this.customer(payment.customer).openingCents)
      throw new TaskError('The balance is too low.', { code: 'insufficient-funds', retryable: false });
    const entry = { receipt, ...payment };
    this.append('.ledger.jsonl', entry);
    return entry;
  }

  /** Each agent counts its own calls, so that the trace can be held against something other than itself. */
  countCall(agent: string, run: string): void {
    this.append('.calls.jsonl', { agent, run });
  }

  callsIn(run: string): Record<string, number> {
    const counts: Record<string, number> = {};
    for (const call of this.readLines('.calls.jsonl') as { agent: string; run: string }[])
      if (call.run === run) counts[call.agent] = (counts[call.agent] ?? 0) + 1;
    return counts;
  }

  private read(file: string): unknown {
    return JSON.parse(readFileSync(join(this.folder, file), 'utf8'));
  }

  private readLines(file: string): unknown[] {
    // This flag makes the file if there is none yet.
    const lines = readFileSync(join(this.folder, file), { encoding: 'utf8', flag: 'a+' }).split('\n');
    return lines.filter(Boolean).map((line): unknown => JSON.parse(line));
  }

  private append(file: string, value: object): void {
    appendFileSync(join(this.folder, file), `${JSON.stringify(value)}\n`);
  }
}
