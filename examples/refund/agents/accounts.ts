import { defineAgent } from 'muster-bus';
import { findCustomer } from './records.js';

export default defineAgent({
  name: 'accounts',
  description: "Lists a customer's ways of paying, the most used first.",
  async run(customer: string): Promise<string[]> {
    const { methods } = await findCustomer(customer);
    return methods.sort((a, b) => b.uses - a.uses).map(({ id }) => id);
  },
});
