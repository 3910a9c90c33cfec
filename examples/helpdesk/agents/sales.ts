import { defineAgent } from 'muster-bus';
import { answerOwn, type Case, passOn, readList } from './casework.js';

interface Plan {
  name: string;
  fromSeats: number;
  perSeat: number;
  /** What another desk must look into before this plan is sold. */
  referral?: { to: string; question: string };
}

export default defineAgent({
  name: 'sales',
  description: 'Quotes from the price list.',
  async run(given: Case, task) {
    const plans = await readList<Plan>('plans.json');
    const quoted = new Set<Plan>();
    const { open, answered } = answerOwn(given, 'sales', task, (question) => {
      const seats = Number(/(\d+) seats?/.exec(question)?.[1]);
      const plan = plans.findLast(({ fromSeats }) => fromSeats <= seats);
      if (!plan) return 'Tell us how many seats you need, and we will quote.';
      quoted.add(plan);
      return `${seats} seats on the ${plan.name} plan cost $${seats * plan.perSeat} a month.`;
    });
    const referrals = [...quoted].flatMap(({ referral }) => referral ?? []);
    const questions = referrals.map(({ question }) => question);
    return passOn({ open: [...questions, ...open], answered }, task, referrals[0]?.to);
  },
});
