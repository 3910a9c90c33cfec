import { mkdir, symlink } from 'node:fs/promises';
import { join } from 'node:path';
import { spawnSync } from 'node:child_process';
import { inCheckout, SLOW_MS, stopAll, User } from './cli.fixture.js';

const TRIAGE = `import { defineAgent } from 'muster-bus';
import { z } from 'zod';

export default defineAgent({
  name: 'triage',
  contract: {
    name: 'ticket.triage',
    version: '1.0.0',
    input: z.strictObject({ text: z.string(), lang: z.string().default('en') }),
    output: z.object({ priority: z.enum(['low', 'high']), label: z.string() }),
    deprecated: [{ field: 'output.label', sunset: '2999-01-01' }],
  },
  run: async ({ text, lang }) => ({ priority: text.includes('!') ? 'high' : 'low', label: lang.toUpperCase() }),
});
`;
const FLOW = `kind: Workflow
name: support
steps:
  sort: { agent: triage }
output: \${{ steps.sort.output.label }}
`;
const WARNING =
  /flow\.yaml, line 5, column 9, at output: .* reads output\.label of ticket\.triage@1\.0\.0, which is deprecated/;

let user: User;
beforeAll(async () => {
  user = await User.create();
  await user.write('package.json', '{ "type": "module" }');
  await mkdir(join(user.folder, 'node_modules'));
  await symlink(inCheckout('.'), join(user.folder, 'node_modules/muster-bus'));
  await symlink(inCheckout('node_modules/zod'), join(user.folder, 'node_modules/zod'));
  await user.write('agents/triage.ts', TRIAGE);
  await user.write('agents/flow.yaml', FLOW);
});
afterAll(stopAll, SLOW_MS);

test('check needs no server, imports only agents, and fails on a warning with --strict', async () => {
  await user.write('deploy.js', 'throw new Error("This must not run.");');
  const lenient = await user.muster(['check']);
  expect(lenient).toEqual({
    code: 0,
    stdout: 'Definitions: 3. Mistakes: 0. Warnings: 1.\n',
    stderr: expect.stringMatching(WARNING),
  });
  const strict = await user.muster(['check', 'agents', '--strict', '--json']);
  expect(strict.code).toBe(1);
  expect(JSON.parse(strict.stdout)).toMatchObject({ ok: false, warnings: [{ line: 5 }] });
});

test('check holds a new version against a baseline, even one within the folder', async () => {
  const version = (number, type) =>
    `{ kind: Contract, name: a, version: ${number}, input: { type: ${type} } }`;
  await user.write('.next/released/a.yaml', version('1.0.0', 'number'));
  await user.write('.next/a.yaml', version('1.1.0', 'integer'));
  const { code, stderr } = await user.muster(['check', '.next', '--baseline', '.next/released', '--json']);
  expect(code).toBe(1);
  expect(JSON.parse(stderr).error.errors).toMatchObject([
    { file: '.next/a.yaml', message: expect.stringContaining('may be a fraction') },
  ]);
});

test('dev registers the contract of a module, and apply, contracts and types know it', async () => {
  const { running, client } = await user.dev(['agents', '--memory']);
  await running.prints('stderr', WARNING);
  const run = await client.start({ workflow: 'support', input: { text: 'Help!' } }, { wait: '30s' });
  expect(run).toMatchObject({ state: 'completed', output: 'EN' });
  expect((await user.muster(['contracts'])).stdout).toMatch(
    /ticket\.triage +1\.0\.0 +output\.label until 2999-01-01 +triage +support\.sort/,
  );
  expect((await user.muster(['types'])).stdout).toMatch(
    /@deprecated Its sunset is on 2999-01-01\. \*\/\n +label: string;/,
  );

  // Elsewhere, or dev would apply it first.
  await user.write('.next-version/triage.ts', TRIAGE.replace('1.0.0', '1.0.1'));
  const applied = await user.muster(['apply', '.next-version', '--agents']);
  expect(applied.stdout).toMatch(/ticket\.triage@1\.0\.1 +created\nAgent +triage +updated/);
  expect(applied.stderr).toMatch(/^warning: .*deprecated/);
});

test('the types that are written, and those that defineAgent infers, compile and hold', async () => {
  const text = 'a "*/ \\ ${x}\n\u2028 @ts-expect-error';
  const tree = { type: 'object', properties: { kids: { type: 'array', items: { $ref: '#/$defs/tree' } } } };
  const input = {
    type: 'object',
    required: ['pair', 'unlisted'],
    $defs: { tree },
    properties: {
      pair: {
        type: 'array',
        prefixItems: [{ type: 'string' }, { type: 'integer' }],
        items: false,
        minItems: 1,
      },
      [text]: { description: text, enum: [text, -1, { a: [null] }] },
      directive: { description: '@ts-expect-error', type: 'string', nullable: true },
      tree: { $ref: '#/$defs/tree' },
      counts: { type: 'object', additionalProperties: { anyOf: [{ type: 'number' }, { const: 'many' }] } },
    },
  };
  const deprecated = { sunset: '2999-01-01', note: text };
  await user.write(
    '.odd.json',
    JSON.stringify({ kind: 'Contract', name: '2-odd.one', version: '1.0.0', input, deprecated }),
  );
  expect(await user.json(['types', '.odd.json', '--out', 'contracts.ts'])).toMatchObject({
    contracts: ['2-odd.one@1.0.0'],
  });
  await user.write(
    'use.ts',
    `import { defineAgent } from 'muster-bus';
    import { z } from 'zod';
    import type { Input } from './contracts.js';
    type Odd = Input<'2-odd.one@1'>;
    const least: Odd = { pair: ['a'], unlisted: 1 };
    export const fitting: Odd = { ...least, ${JSON.stringify(text)}: ${JSON.stringify(text)}, directive: null, tree: { kids: [{ kids: [] }] }, counts: { a: 'many' } };
    export const misfits: Odd[] = [
      // @ts-expect-error
      { pair: ['a'] },
      // @ts-expect-error
      { ...least, pair: ['a', 1, 2] },
      // @ts-expect-error
      { ...least, tree: { kids: [{ kids: 1 }] } },
      // @ts-expect-error
      { ...least, counts: { a: 'few' } },
    ];
    const named = { name: 'a', version: '1.0.0' };
    defineAgent({ name: 'a', run: (input: { text: string }) => input.text });
    defineAgent({
      name: 'a',
      contract: {
        ...named,
        input: { type: 'object', required: ['tags'], properties: { tags: { type: 'array', items: { enum: ['x'] } }, n: { type: ['number', 'null'] } } },
        output: { type: 'array', items: { type: 'string' } },
      },
      run({ tags, n }) {
        // @ts-expect-error
        n.toFixed();
        return tags.map((tag: 'x') => n?.toFixed() ?? tag);
      },
    });
    // @ts-expect-error
    defineAgent({ name: 'a', contract: { ...named, input: z.string(), output: z.number() }, run: (text) => text });`,
  );
  const options = ['--noEmit', '--strict', '--skipLibCheck', '--module', 'nodenext', '--lib', 'es2023'];
  const tsc = [
    inCheckout('node_modules/typescript-native/bin/tsc'),
    ...options,
    'use.ts',
    'agents/triage.ts',
  ];
  expect(spawnSync(process.execPath, tsc, { cwd: user.folder, encoding: 'utf8' })).toMatchObject({
    stdout: '',
    status: 0,
  });
});
