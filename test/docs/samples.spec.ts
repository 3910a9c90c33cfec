import { readdirSync, readFileSync } from 'node:fs';
import type { Command } from 'commander';
import { createProgram } from '../../apps/cli/src/program.js';
import { allSamples, commandsIn, ROOT, sample } from './samples.fixture.js';
import { checkYaml } from './yaml-samples.fixture.js';

const SAMPLES = allSamples();
const inLanguage = (...languages: string[]) =>
  SAMPLES.filter(({ language }) => languages.includes(language)).map((one) => [one.place, one] as const);

/** Parses as the CLI does, and runs nothing. */
async function parse(args: string[]): Promise<void> {
  const disarm = (command: Command): void => {
    for (const subcommand of command.commands) disarm(subcommand.action(() => undefined));
  };
  const program = await createProgram(args);
  disarm(program);
  await program.parseAsync(args, { from: 'user' }).catch((error: unknown) => {
    // A word in capitals stands for a value of the reader's.
    if (!/argument '[A-Z]+' is invalid/.test((error as Error).message)) throw error;
  });
}

test.each(inLanguage('yaml'))('the definitions at %s are accepted', (_, one) => checkYaml(one));

test.each(inLanguage('json'))('the JSON at %s parses', (_, { code }) => {
  expect(() => JSON.parse(code)).not.toThrow();
});

test.each(inLanguage('sh', '').filter(([, { code }]) => commandsIn(code).length > 0))(
  'the commands at %s exist, with their options',
  async (_, { code }) => {
    for (const args of commandsIn(code)) await parse(args);
  },
);

test("the runbook's commands work as they are written", async () => {
  const commands = readFileSync(`${ROOT}docs/runbook.md`, 'utf8').match(/(?<=`muster )[^`]+/g)!;
  for (const command of commands) await parse(command.split(' '));
});

test('each program in the docs is taken by a spec', () => {
  const CALL = /\bsample\(\s*'([^']+\.md)',\s*(['"])(.+?)\2,?\s*\)/g;
  const specs = ['apps', 'libs', 'test'].flatMap((folder) =>
    readdirSync(ROOT + folder, { recursive: true, encoding: 'utf8' })
      .filter((file) => /\.(?:spec|fixture)\.ts$/.test(file))
      .map((file) => readFileSync(`${ROOT}${folder}/${file}`, 'utf8')),
  );
  const taken = specs.flatMap((spec) =>
    [...spec.matchAll(CALL)].map(([, page, , text]) => sample(page!, text!)),
  );
  const checkedHere = ['yaml', 'json', 'sh', '', 'text', 'csv', 'mermaid'];
  const programs = SAMPLES.filter(({ language }) => !checkedHere.includes(language));
  expect(programs.filter(({ code }) => !taken.includes(code)).map(({ place }) => place)).toEqual([]);
});

test('a sample that has rotted is found out', async () => {
  const page = 'README.md';
  await expect(checkYaml({ page, code: 'one: { agent: a, retries: 3 }' })).rejects.toThrow('retries');
  await expect(checkYaml({ page, code: 'one: { contract: gone@1 }' })).rejects.toThrow('gone');
  await expect(checkYaml({ page, code: '{ kind: Grpc, name: a }' })).rejects.toThrow('address');
  const [args] = commandsIn(`A=$(npx muster run a --input '{"b": "#"}' --soon)  # now`);
  expect(args).toEqual(['run', 'a', '--input', '{"b": "#"}', '--soon']);
  await expect(parse(args!)).rejects.toThrow('--soon');
});
