// What `npm start` and `npm run example NAME` run: an example's commands, on a fleet that lasts as long as this script.
import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { copyAgents, type Demo, EXAMPLES, type Prepare } from './catalogue.js';
import { Shell } from './shell.js';

const [name = ''] = process.argv.slice(2);
if (!EXAMPLES.includes(name)) {
  console.error(`Name an example, as in "npm run example trip". There are: ${EXAMPLES.join(', ')}.`);
  process.exit(2);
}

const scratch = await mkdtemp(join(tmpdir(), 'muster-demo-'));
const shell = new Shell(scratch, process.stdout);
for (const signal of ['SIGINT', 'SIGTERM']) process.on(signal, () => void shell.stopAll());
// As in `npm start | head`. Unheard, this would end the script and leave the fleet running.
process.stdout.on('error', () => void shell.stopAll());
try {
  const { demo, prepare } = (await import(`./${name}/demo.js`)) as { demo: Demo; prepare?: Prepare };
  const agents = await copyAgents(name, scratch);
  await prepare?.(shell, agents);
  shell.say(`$ muster dev examples/${name}/agents`);
  shell.say("Starting a private RabbitMQ and Redis, and the example's rule-based agents…");
  await shell.startFleet(agents);
  await demo(shell, agents);
  if (!(await shell.stopAll())) throw new Error('The fleet did not stop cleanly.');
} catch (error) {
  console.error((error as Error).message);
  process.exitCode = 1;
} finally {
  await shell.stopAll();
  await rm(scratch, { recursive: true, force: true });
}
