import { defineAgent } from 'muster-bus';
import { readLedger } from './bank.js';
import type { Ballot, Claim } from './records.js';

export default defineAgent({
  name: 'finance',
  description: 'Vetoes a second refund of one order.',
  async run({ order }: Claim): Promise<Ballot> {
    const paid = (await readLedger()).find((entry) => entry.order === order.id && entry.status === 'settled');
    return paid
      ? { decision: 'veto', why: `It was refunded with ${paid.receipt}.` }
      : { decision: 'approve', why: 'It has not been refunded.' };
  },
});
