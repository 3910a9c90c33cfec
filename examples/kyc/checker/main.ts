// The compliance checker. It prints its address once it listens.
import { parseArgs } from 'node:util';
import { Bank } from '../agents/bank/bank.js';
import { Checker } from './checker.js';
import { serve } from './serve.js';

const { values } = parseArgs({
  options: { port: { type: 'string', default: '50051' }, bank: { type: 'string' } },
});
const checker = new Checker(new Bank(values.bank));
const { address, stop } = await serve(Number(values.port), (request) => checker.run(request));
for (const signal of ['SIGINT', 'SIGTERM']) process.on(signal, stop);
console.log(address);
