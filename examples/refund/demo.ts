import type { Demo } from '../catalogue.js';

const REQUEST = 'examples/refund/requests/damaged.json';

export const demo: Demo = async (shell) => {
  shell.say("\nThe customer's card has expired, and the refunder doesn't notice. The ledger does.");
  const run = await shell.run('refund', REQUEST);
  await shell.muster('trace', run.id, '--brief', '--held-out');
  await shell.conclude(run);

  shell.say('\nThe same request again. Finance finds the refund in the ledger, and uses its veto.');
  await shell.muster('trace', (await shell.run('refund', REQUEST)).id, '--brief');
};
