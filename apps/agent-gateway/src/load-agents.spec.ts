import { execFile } from 'node:child_process';
import { symlink } from 'node:fs/promises';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { folderOf, IMPORT } from './folder.fixture.js';

/** The test runner has a module system of its own, so the built loader runs in a process of its own. */
async function load(...paths: string[]): Promise<any[]> {
  const script = `
    import { loadAgents } from './dist/apps/agent-gateway/src/load-agents.js';
    const found = [];
    for (const path of process.argv.slice(1)) {
      found.push(await loadAgents(path).then((all) => all.map(({ name }) => name).sort(), (e) => e.message));
    }
    console.log(JSON.stringify(found));`;
  const { stdout } = await promisify(execFile)(process.execPath, [
    '--input-type=module',
    '-e',
    script,
    ...paths,
  ]);
  return JSON.parse(stdout);
}

const agent = (name: string) => `defineAgent({ name: '${name}', run() {} })`;
const REQUIRE = "const { defineAgent } = require('muster-bus');";
const POISON = "throw new Error('This file must not be loaded.');";

it('loads every kind of module and export, with or without a package.json', async () => {
  const files = {
    'a.ts': `\ufeff${IMPORT}\r\nimport { Kind } from './lib/kinds.js';\r\nexport default ${agent('a')};\r\nexport { Kind };`,
    'b.mts': `${IMPORT} await 0; export const b = ${agent('b')}, c = ${agent('c')};`,
    'd.js': `${IMPORT} export default [${agent('d')}, ${agent('e')}];`,
    'deep/er #1/f.mjs': `${IMPORT} export default ${agent('f')};`,
    'g.cjs': `${REQUIRE} module.exports = ${agent('g')};`,
    'h.cjs': `${REQUIRE} module.exports = { h: ${agent('h')} };`,
    'index.ts': "export { default as again } from './a';",
    'lib/kinds.ts': 'export enum Kind { One } export const tool = { name: "tool", run() {} };',
    'a.spec.ts': POISON,
    'a.test.js': POISON,
    'types.d.ts': POISON,
    'tests/set-up.ts': POISON,
    '.cache/x.js': POISON,
    'node_modules/x/index.js': POISON,
    'agents.yaml': 'kind: Agent',
  };
  const folders = await Promise.all(
    [{}, { 'package.json': '{"type":"module"}' }, { 'package.json': '{}' }].map((more) =>
      folderOf({ ...files, ...more }),
    ),
  );
  expect(await load(...folders)).toEqual(Array(3).fill(['a', 'b', 'c', 'd', 'e', 'f', 'g', 'h']));
});

it('loads one file, a top-level await outside any project, and through links that loop', async () => {
  const folder = await folderOf({
    'a.ts': `${IMPORT} await 0; export default ${agent('a')};`,
    'b.js': `${REQUIRE} exports.b = ${agent('b')};`,
  });
  await symlink(folder, join(folder, 'loop'));
  expect(await load(join(folder, 'a.ts'), folder, await folderOf({}))).toEqual([['a'], ['a', 'b'], []]);
});

it("prefers the project's own copy of the package", async () => {
  const folder = await folderOf({
    'node_modules/muster-bus/package.json': '{"type":"module","main":"index.js"}',
    'node_modules/muster-bus/index.js':
      "export const defineAgent = () => ({ name: 'own', [Symbol.for('muster-bus.agent')]: true });",
    'a.mts': `${IMPORT} export default ${agent('a')};`,
  });
  expect(await load(folder)).toEqual([['own']]);
});

it('names the file and the cause of what is wrong', async () => {
  const folder = await folderOf({
    'twins/a.ts': `${IMPORT} export default ${agent('same')};`,
    'twins/b.ts': `${IMPORT} export default ${agent('same')};`,
    'syntax.ts': '\nexport const x: = 1;',
    'invalid.ts': `${IMPORT} export default ${agent('Loud')};`,
    'needs.ts': "import 'not-installed';",
    'notes.txt': '',
  });
  const names = ['twins', 'syntax.ts', 'invalid.ts', 'needs.ts', 'notes.txt', 'absent'];
  const messages = await load(...names.map((name) => join(folder, name)));
  expect(messages.map((message) => message.replaceAll(folder, '.'))).toEqual([
    'Two agents are named "same", in ./twins/a.ts and in ./twins/b.ts.',
    expect.stringMatching(/^Could not load .\/syntax.ts: .*syntax.ts:2:16/s),
    expect.stringContaining('Could not load ./invalid.ts: The agent "Loud" is invalid'),
    expect.stringMatching(/^Could not load .\/needs.ts: .*not-installed/),
    expect.stringContaining('./notes.txt is neither a module nor a gateway file'),
    'There is no file or folder at ./absent.',
  ]);
});
