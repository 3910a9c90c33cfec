import { defineAgent } from 'muster-bus';
import type { Ballot, Claim } from './records.js';

const WINDOW_DAYS = { damaged: 90, unwanted: 30 };

export default defineAgent({
  name: 'returns',
  description: 'Votes by the return window.',
  run: ({ order: { daysAgo }, reason }: Claim): Ballot => ({
    decision: daysAgo <= WINDOW_DAYS[reason] ? 'approve' : 'reject',
    why: `It is day ${daysAgo} of ${WINDOW_DAYS[reason]}.`,
  }),
});
