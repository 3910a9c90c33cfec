import type { Demo } from '../catalogue.js';

export const demo: Demo = async (shell) => {
  const run = await shell.run('support', 'examples/support/tickets/double-charge.json');
  await shell.muster('trace', run.id);
  await shell.conclude(run);
};
