import { z } from 'zod';

const ORDERS = new Map([
  ['A-17', 'shipped on Monday'],
  ['B-40', 'waiting for stock'],
]);

/** The one tool that both agents have. */
export const findOrder = {
  name: 'find_order',
  description: 'Tells where an order is.',
  schema: z.object({ id: z.string() }),
  run: ({ id }: { id: string }): string => ORDERS.get(id) ?? 'There is no such order.',
};

export const INSTRUCTIONS = 'Answer questions about orders, in one sentence.';
