import { defineAgent, type Task, TaskError } from 'muster-bus';
import { Bank } from './bank/bank.js';
import { type Charges, totalOf } from './bank/tariff.js';

interface Order {
  customer: string;
  iban: string;
  cents: number;
  quote: Charges;
  taxDueCents: number;
}

const LARGE_CENTS = 1_000_000;
const RECEIPT_MS = 365 * 24 * 3_600_000;

const bank = new Bank();

/** If the task lacks the grant, it waits here for someone who has it. */
async function demand(task: Task, grant: string, reason: string): Promise<void> {
  const { state } = await task.authorize(grant, grant, { reason });
  if (state !== 'completed')
    throw new TaskError(`${grant} was not given.`, { code: 'not-authorized', retryable: false });
}

export default defineAgent({
  name: 'payments',
  concurrency: 4,
  async run({ customer, iban, cents, quote, taxDueCents }: Order, task) {
    bank.countCall('payments', task.run);
    if (quote.taxCents !== taxDueCents) {
      const message = `The quote has ${quote.taxCents} cents of tax, but ${taxDueCents} are due.`;
      throw new TaskError(message, { code: 'wrong-tax', retryable: false });
    }
    await demand(task, 'payments:write', `A transfer of ${cents} cents`);
    if (cents > LARGE_CENTS) await demand(task, 'payments:large', `${cents} cents is over ${LARGE_CENTS}`);

    const entry = bank.pay({ customer, iban, totalCents: totalOf(cents, quote) }, task.idempotencyKey);
    task.declare({
      confidenceScore: 1,
      sourceVersion: `ledger-${bank.ledger().length}`,
      expirationTimestamp: new Date(Date.now() + RECEIPT_MS).toISOString(),
    });
    return { receipt: entry.receipt, totalCents: entry.totalCents };
  },
});
