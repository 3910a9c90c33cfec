import { defineAgent } from 'muster-bus';
import { Bank } from './bank/bank.js';
import { chargesFor } from './bank/tariff.js';

const bank = new Bank();
/** Its own copy, as of its start or its last reload. */
let rules = bank.rules();

export default defineAgent({
  name: 'assistant',
  concurrency: 4,
  worldModel: () => ({ sources: { tariff: rules.version } }),
  onReload() {
    rules = bank.rules();
  },
  run({ country, cents }: { country: string; cents: number }, task) {
    bank.countCall('assistant', task.run);
    task.declare({
      confidenceScore: 1,
      sourceVersion: rules.version,
      expirationTimestamp: new Date(Date.now() + rules.quoteSeconds * 1000).toISOString(),
    });
    // It has never heard of `correspondentCents`, and no reload mends that: a person has to notice.
    return chargesFor(rules, country, cents);
  },
});
