import { copyFile } from 'node:fs/promises';
import { join } from 'node:path';
import type { RunView } from 'muster-bus';
import { inRepository } from '../catalogue.js';
import type { Shell } from '../shell.js';
import { Bank } from './agents/bank/bank.js';
import { awaitReview, type Staff } from './staff.js';

const NEW_RULES = 'examples/kyc/new-rules.json';
const EVIDENCE = 'evidence.json';

const REASON = 'The correspondent fee was missing';

/** One transfer goes wrong twice. Muster catches the first mistake, and a person the second. */
export async function tellStory(shell: Shell, staff: Staff, bankFolder: string): Promise<void> {
  const bank = new Bank(bankFolder);
  const showCalls = ({ id }: RunView): void =>
    shell.say(`\nCalls in this run, by the agents' own count: ${JSON.stringify(bank.callsIn(id))}`);

  shell.say(
    '\nThe tax on transfers to Brazil goes up. The checker reads the new rules. Nobody tells the assistant.',
  );
  shell.say(`\n$ cp ${NEW_RULES} examples/kyc/agents/bank/rules.json`);
  await copyFile(inRepository(NEW_RULES), join(bankFolder, 'rules.json'));
  shell.actAs(staff.teller);
  const run = await shell.run('transfer', 'examples/kyc/requests/invoice.json');
  shell.say(
    '\nTheir world models differ, so nothing goes on until the assistant has reloaded and quoted again.',
  );
  await shell.muster('trace', run.id, '--brief');
  showCalls(run);

  shell.say('\nThe tax is now right. But the supervisor, who reviews the fees, finds one missing.');
  shell.actAs(staff.supervisor);
  const review = await awaitReview(shell, run);
  await shell.muster('reviews', 'show', review.id);
  await secureEvidence(shell, run);

  shell.say(
    "\nThe customer's statement was written from that quote too. A rewind corrects it at the source.",
  );
  const correction = [run.id, 'quote', '--output', JSON.stringify(review.expected)];
  await shell.muster('rewind', ...correction, '--dry-run');
  await shell.muster('rewind', ...correction, '--reason', REASON);
  const rewound = await newestRun(shell);
  shell.actAs(staff.officer);
  await shell.muster('reviews', 'approve', (await awaitReview(shell, rewound)).id);
  await shell.conclude(rewound);
  showCalls(rewound);
  shell.say('The corrected quote and the screening needed no call.');

  shell.say('\nThe register has both mistakes, each with its correction.');
  await shell.muster('deviations', '--agent', 'assistant');
}

async function secureEvidence(shell: Shell, { id }: RunView): Promise<void> {
  shell.say('\nA freeze keeps anyone from paying it meanwhile, and seals what each agent believed.');
  await shell.muster('freeze', id, '--reason', 'The quote lacks a fee');
  const [freeze] = (await shell.client.freezes.list()).items;
  if (!freeze) throw new Error('Nothing is frozen.');
  const { publicKey } = await shell.client.evidence.key();
  await shell.muster('evidence', 'export', String(freeze.id), '--out', EVIDENCE);
  await shell.muster('evidence', 'verify', EVIDENCE, '--key', publicKey);
}

async function newestRun({ client }: Shell): Promise<RunView> {
  const [newest] = (await client.runs({ limit: 1 })).items;
  if (!newest) throw new Error('There is no run.');
  return client.run(newest.id);
}
