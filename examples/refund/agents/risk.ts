import { defineAgent } from 'muster-bus';
import { type Ballot, type Claim, findCustomer } from './records.js';

const MAX_EARLIER_REFUNDS = 3;

export default defineAgent({
  name: 'risk',
  description: "Votes by the customer's earlier refunds.",
  async run({ order }: Claim): Promise<Ballot> {
    const { earlierRefunds } = await findCustomer(order.customer);
    const decision = earlierRefunds <= MAX_EARLIER_REFUNDS ? 'approve' : 'reject';
    return { decision, why: `The customer has had ${earlierRefunds} refunds.` };
  },
});
