import { defineAgent } from 'muster-bus';
import { answerOwn, type Case, crewOf, passOn, readList } from './casework.js';

interface Invoice {
  id: string;
  account: string;
  month: string;
  amount: number;
  payments: number;
}

export default defineAgent({
  name: 'billing',
  description: "Looks through the account's invoices for those that are unpaid, or paid more than once.",
  async run(given: Case, task) {
    const { account } = crewOf(task).knowledge as { account: string };
    const findings = (await readList<Invoice>('invoices.json'))
      .filter((invoice) => invoice.account === account && invoice.payments !== 1)
      .map(({ id, month, amount, payments }) =>
        payments === 0
          ? `${id} for ${month} is unpaid: $${amount} is due.`
          : `${id} for ${month} was paid ${payments} times, so we owe you $${amount * (payments - 1)}.`,
      );
    const answer = findings.join(' ') || 'No invoice of yours is unpaid or overpaid.';
    return passOn(
      answerOwn(given, 'billing', task, () => answer),
      task,
    );
  },
});
