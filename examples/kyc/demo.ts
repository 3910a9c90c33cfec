import { randomBytes } from 'node:crypto';
import { join } from 'node:path';
import type { RunView, TokenRequest } from 'muster-bus';
import type { Demo, Prepare } from '../catalogue.js';
import type { Shell } from '../shell.js';

export const TELLER = {
  name: 'teller',
  roles: ['submitter'],
  workflows: ['transfer'],
  grants: ['customers:read', 'payments:write'],
} satisfies TokenRequest;

export const OFFICER = {
  name: 'officer',
  roles: ['reviewer'],
  grants: ['payments:large'],
} satisfies TokenRequest;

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

export const demo: Demo = async (shell) => {
  shell.say('\nA teller may start transfers, and an officer may review them.');
  const teller = await createToken(shell, TELLER);
  const officer = await createToken(shell, OFFICER);

  shell.actAs(teller);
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
  shell.actAs(officer);
  await approve(shell, run, 'The quote is right');
  shell.say("\nIt is more than a teller's grants allow, so the paying agent asks for another.");
  await approve(shell, run, 'The customer showed the contract of sale');
  await shell.muster('trace', run.id, '--brief');
  await shell.conclude(run);
};

function createToken(shell: Shell, request: TokenRequest) {
  const { name, ...rights } = request;
  const options = Object.entries(rights).map(([option, values]) => `--${option} ${String(values)}`);
  shell.say(`$ ${name.toUpperCase()}=$(muster tokens create ${name} ${options.join(' ')})`);
  return shell.client.tokens.create(request);
}

async function approve(shell: Shell, { id }: RunView, reason: string): Promise<void> {
  const { state } = await shell.client.run(id, { wait: '2m' });
  const [review] = (await shell.client.reviews({ run: id })).items;
  if (!review) throw new Error(`The run is ${state}, and waits for nobody.`);
  await shell.muster('reviews', 'show', review.id);
  await shell.muster('reviews', 'approve', review.id, '--reason', reason);
}
