import { defineAgent, TaskError } from 'muster-bus';
import { pay, type Terms } from './bank.js';

interface Report {
  receipt: string;
  tried: string[];
  message: string;
}

export default defineAgent({
  name: 'refunder',
  async run(terms: Terms, task): Promise<Report> {
    // The task suspends here. Once accounts has answered, this function is called again, and goes on.
    const { output: methods, error } = await task.delegate<string[]>('methods', {
      agent: 'accounts',
      input: terms.customer,
      objective: 'List the ways to pay this customer back, the best first.',
      outputFormat: { type: 'array', items: { type: 'string' } },
      tools: [],
      sources: ['customers.json'],
      boundaries: ['Move no money.'],
      callBudget: 1,
    });
    if (error) throw new TaskError(error.message, { code: error.code, retryable: false });

    const { tried = [] } = (task.feedback?.output ?? {}) as Partial<Report>;
    const method = methods.find((one) => !tried.includes(one));
    if (!method) throw new TaskError('Every way to pay has been tried.', { retryable: false });

    // The fault that this example is about: it takes a receipt for success, and never reads the status.
    const { receipt } = await pay(terms, method, task.idempotencyKey);
    const message = `Refunded $${(terms.cents / 100).toFixed(2)} to ${method}.`;
    return { receipt, tried: [...tried, method], message };
  },
});
