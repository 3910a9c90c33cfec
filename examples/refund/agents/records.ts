import { readFile } from 'node:fs/promises';
import { TaskError } from 'muster-bus';

export interface Order {
  id: string;
  customer: string;
  daysAgo: number;
}

export interface Customer {
  id: string;
  earlierRefunds: number;
  methods: { id: string; uses: number; isOpen: boolean }[];
}

/** What the voters are asked about. */
export interface Claim {
  order: Order;
  reason: 'damaged' | 'unwanted';
}

export interface Ballot {
  decision: 'approve' | 'reject' | 'veto';
  why: string;
}

async function lookUp<Item extends { id: string }>(file: string, id: string): Promise<Item> {
  const all = JSON.parse(await readFile(new URL(file, import.meta.url), 'utf8')) as Item[];
  const found = all.find((item) => item.id === id);
  if (found) return found;
  throw new TaskError(`${file} has no ${id}.`, { code: 'no-record', retryable: false });
}

export const findOrder = (id: string): Promise<Order> => lookUp('orders.json', id);
export const findCustomer = (id: string): Promise<Customer> => lookUp('customers.json', id);
