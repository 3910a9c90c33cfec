// A verifier in check mode: the task's input is on stdin, and the verdict is the exit status.
import console from 'node:console';
import { existsSync, readFileSync } from 'node:fs';
import process from 'node:process';
import { json } from 'node:stream/consumers';

const LEDGER = '.ledger.jsonl';

const { receipt, order, cents } = (await json(process.stdin)).artefact;
const lines = existsSync(LEDGER) ? readFileSync(LEDGER, 'utf8').split('\n').filter(Boolean) : [];
const entries = lines.map((line) => JSON.parse(line)).filter((entry) => entry.order === order);
const status = entries.find((entry) => entry.receipt === receipt)?.status ?? 'not in the ledger';
const paid = entries.reduce((sum, entry) => sum + (entry.status === 'settled' ? entry.cents : 0), 0);

console.log(`${receipt} is ${status}. Of ${cents} cents for ${order}, ${paid} went out.`);
process.exitCode = status === 'settled' && paid === cents ? 0 : 1;
