import { randomBytes } from 'node:crypto';
import { join } from 'node:path';
import type { Demo, Prepare } from '../catalogue.js';
import { approve, hireStaff } from './staff.js';
import { tellStory } from './story.js';

export const prepare: Prepare = async (shell, agents) => {
  shell.say('$ node --import tsx examples/kyc/checker/main.ts &');
  const address = await shell.startServer(
    'examples/kyc/checker/main.ts',
    '--port',
    '0',
    '--bank',
    join(agents, 'bank'),
  );
  shell.say(`$ export KYC_CHECKER=${address} MUSTER_ENCRYPTION_KEYS=$(muster keys generate)`);
  Object.assign(shell.env, {
    KYC_CHECKER: address,
    MUSTER_ENCRYPTION_KEYS: randomBytes(32).toString('base64'),
  });
};

export const demo: Demo = async (shell, agents) => {
  shell.say('\nA teller may start transfers, an officer may review them, and a supervisor may also step in.');
  const staff = await hireStaff(shell);

  shell.actAs(staff.teller);
  shell.say(
    "\nThis payee's name is nearly one on the sanctions list. The checker clears it, but is too unsure to count.",
  );
  await shell.muster(
    'trace',
    (await shell.run('transfer', 'examples/kyc/requests/near-match.json')).id,
    '--brief',
  );

  shell.say('\nThis one is clear, so the transfer waits for an officer.');
  const run = await shell.run('transfer', 'examples/kyc/requests/deposit.json');
  shell.actAs(staff.officer);
  await approve(shell, run, 'The quote is right');
  shell.say("\nIt is more than a teller's grants allow, so the paying agent asks for another.");
  await approve(shell, run, 'The customer showed the contract of sale');
  await shell.muster('trace', run.id, '--brief');
  await shell.conclude(run);

  await tellStory(shell, staff, join(agents, 'bank'));
};
