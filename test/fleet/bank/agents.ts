import { defineAgent } from 'muster-bus';

export const teller = defineAgent({ name: 'teller', run: (input) => ({ paid: input }) });
export const auditor = defineAgent({ name: 'auditor', run: (input) => ({ checked: input }) });
