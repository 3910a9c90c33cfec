import { defineAgent } from 'muster-bus';
import { Bank } from './bank/bank.js';
import { type Charges, totalOf } from './bank/tariff.js';

const STATEMENT_MS = 24 * 3_600_000;

const bank = new Bank();

const money = (cents: number): string => (cents / 100).toFixed(2);

export default defineAgent({
  name: 'statements',
  concurrency: 4,
  run({ cents, quote }: { cents: number; quote: Charges }, task) {
    bank.countCall('statements', task.run);
    task.declare({
      confidenceScore: 1,
      sourceVersion: 'wording-1',
      expirationTimestamp: new Date(Date.now() + STATEMENT_MS).toISOString(),
    });
    const items = Object.entries({ amount: cents, tax: quote.taxCents, ...quote.feeCents });
    const sum = items.map(([item, itemCents]) => `${item} ${money(itemCents)}`).join(' + ');
    return { text: `${sum} = ${money(totalOf(cents, quote))}` };
  },
});
