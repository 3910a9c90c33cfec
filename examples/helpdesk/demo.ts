import type { Demo } from '../catalogue.js';

export const demo: Demo = async (shell) => {
  shell.say('\nOne ticket, with questions for three desks. The price list misspells the name of one.');
  const run = await shell.run('helpdesk', 'examples/helpdesk/tickets/upgrade.json');
  await shell.muster('trace', run.id, '--brief');
  await shell.conclude(run);
};
