import { mkdir, rename, rm } from 'node:fs/promises';
import { join } from 'node:path';
import type { MusterClient } from 'muster-bus';
import { eventually } from '../support/eventually.js';
import { freshVhost } from '../support/services.js';
import { type Running, SLOW_MS, stopAll, User } from './cli.fixture.js';

const agent = (
  name: string,
  body: string,
  head = '',
  options = '',
) => `import { defineAgent } from 'muster-bus';
${head}
export default defineAgent({ name: '${name}', ${options} async run(input: unknown, task) { ${body} } });
`;
const flow = (value: string) => `{ kind: Workflow, name: flow, steps: { one: { script: ${value} } } }\n`;
const command = (word: string) =>
  `{ kind: Command, name: program, command: ${JSON.stringify([process.execPath, '-p', `'"${word}"'`])} }`;
/** It runs until the agent `release` is called, in whichever version. */
const held = (version: string, options?: string) =>
  agent(
    'held',
    `if (input) await new Promise((resolve) => { task.progress('begun'); process.once('release', resolve); });
     return '${version}';`,
    '',
    options,
  );

let user: User;
let dev: Running;
let client: MusterClient;

beforeAll(async () => {
  user = await User.create();
  await Promise.all([
    user.write('agents/greet.ts', agent('greet', 'return word;', "import { word } from '../lib/index.js';")),
    user.write('lib/index.ts', "export { word } from './word.js';"),
    user.write('lib/word.ts', "export const word: string = 'first';"),
    user.write('agents/old/package.json', '{ "type": "commonjs" }'),
    user.write('agents/old/old.ts', agent('old', 'return number + 0;', "import { number } from './number';")),
    user.write('agents/old/number.js', "exports.number = require('./number.json');"),
    user.write('agents/old/number.json', '1'),
    user.write('agents/held.ts', held('first')),
    user.write('agents/release.ts', agent('release', "return process.emit('release');")),
    user.write('agents/counter.ts', agent('counter', 'return ++count;', 'let count = 0;')),
    user.write('agents/flow.yaml', flow('1')),
    user.write('agents/gateway.yaml', command('first')),
  ]);
  const env = { MUSTER_AMQP_URL: (await freshVhost()).url, MUSTER_SHUTDOWN_GRACE: '0s' };
  ({ running: dev, client } = await user.dev(['agents'], { env }));
}, SLOW_MS);
afterAll(stopAll, SLOW_MS);

const inFolder = (path: string) => join(user.folder, path);
const outputOf = (name: string) => client.call({ agent: name });

/** Makes a change, and waits until muster dev has said this of it. */
async function after(change: () => Promise<unknown>, said = /"reloaded"/): Promise<void> {
  dev.stderr = '';
  await change();
  await dev.prints('stderr', said);
}
const save = (path: string, text: string | Buffer, said?: RegExp) =>
  after(() => user.write(path, text), said);

async function begunTask(): Promise<string> {
  const { id } = await client.start({ agent: 'held', input: true });
  await client.followProgress(id).next();
  return id;
}

it('follows imports out of the folder, however an editor saves', async () => {
  const word = (text: string) => `export const word: string = '${text}';`;
  const file = inFolder('lib/word.ts');
  const ways: Record<string, (text: string) => Promise<unknown>> = {
    'in place': (text) => user.write('lib/word.ts', text),
    'by a swap': async (text) => rename(await user.write('lib/word.ts___tmp___', text), file),
    'after a backup': (text) =>
      rename(file, `${file}~`).then(() => user.write('lib/word.ts', `\ufeff${text}\r\n`)),
    async 'in a new folder'(text) {
      await rm(inFolder('lib'), { recursive: true });
      await mkdir(inFolder('lib'));
      await user.write('lib/index.ts', text);
    },
  };
  for (const [way, write] of Object.entries(ways)) {
    await after(() => write(word(way)));
    await eventually(async () => expect(await outputOf('greet')).toBe(way));
  }
});

it('reloads CommonJS, the JSON that it requires, and gateway files', async () => {
  await save('agents/old/number.json', '2');
  expect(await outputOf('old')).toBe(2);
  await save('agents/gateway.yaml', command('second'));
  expect(await outputOf('program')).toBe('second');
});

it('applies definitions without loading modules again, and drops a schedule that is deleted', async () => {
  const count = await outputOf('counter');
  await user.write('agents/data.json', '{}');
  await save(
    'agents/flow.yaml',
    `${flow('2')}---\n{ kind: Schedule, name: yearly, cron: 0 0 1 1 *, workflow: flow }`,
  );
  expect(await client.call({ workflow: 'flow' })).toEqual({ one: 2 });
  expect((await client.schedules()).items).toHaveLength(1);
  await save('agents/flow.yaml', Buffer.from(`\ufeff${flow('3')}`, 'utf16le'));
  expect((await client.schedules()).items).toEqual([]);
  expect(await outputOf('counter')).toBe((count as number) + 1);
});

it('drops a route that is deleted', async () => {
  const served = `{ kind: Contract, name: sum, version: 1.0.0 }\n---\n{ kind: Agent, name: adder, serves: [sum@1] }`;
  await save(
    'agents/sums.yaml',
    `${served}\n---\n{ kind: Route, name: sums, contract: sum@1, weights: { adder: 1 } }`,
  );
  expect((await client.routes.list()).items).toHaveLength(1);
  await save('agents/sums.yaml', served);
  expect((await client.routes.list()).items).toEqual([]);
});

it('shows each mistake, keeps the last good version, and takes the mended one', async () => {
  await save('agents/new.ts', 'export default {{', /Could not load.*new\.ts/);
  const text = agent('new', 'return word;', "import { word } from '../later.js';");
  await save('agents/new.ts', text, /later\.js/);
  await user.write('agents/flow.yaml', '{ kind: Workflow, name: flow, steps: { one: { agent: nwe } } }');
  await save('later.ts', "export const word = 'found';", /flow\.yaml, line 1.*nwe/);
  expect(await client.call({ workflow: 'flow' })).toEqual({ one: 3 });
  await save('agents/flow.yaml', '{ kind: Workflow, name: flow, steps: { one: { agent: new } } }');
  expect(await client.call({ workflow: 'flow' })).toEqual({ one: 'found' });
});

it('outlives an exception from a timer, and stops serving an agent that is deleted', async () => {
  const text = agent('new', 'return 1;', "setTimeout(() => { throw new Error('From a timer'); });");
  await save('agents/new.ts', text, /(?=[^]*From a timer)[^]*"reloaded"/);
  await after(() => rm(inFolder('agents/new.ts')));
  await expect(client.call({ agent: 'new', ttl: '200ms' })).rejects.toMatchObject({ code: 'ttl-expired' });
});

it('lets a task in flight end on the code that it began with', async () => {
  const id = await begunTask();
  await save('agents/held.ts', held('second'));
  await outputOf('release');
  expect([await client.output(id), await outputOf('held')]).toEqual(['first', 'second']);
});

it('hands a task on at no cost when its worker must start anew', async () => {
  const id = await begunTask();
  await save('agents/held.ts', agent('held', "return 'third';", '', 'concurrency: 2,'));
  expect((await client.run(id, { wait: '30s' })).steps.held).toMatchObject({ output: 'third', attempts: 1 });
  expect((await dev.stop()).code).toBe(0);
});
