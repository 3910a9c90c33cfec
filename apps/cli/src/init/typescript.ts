import { MANIFEST, VERSION } from '#service/package';
import {
  readme,
  RUN_STEP,
  schemaLine,
  type Setting,
  type Step,
  type Template,
  WORKFLOW,
} from './template.js';
import { npmPackage } from './vendor.js';

const AGENT = `import { defineAgent } from 'muster-bus';

export default defineAgent({
  name: 'summarise',
  description: 'Gives the first sentence of a text.',
  concurrency: 8,
  async run(input: { text: string }, task) {
    task.progress({ characters: input.text.length });
    // Call a model here, and pass it task.signal, so that a cancel reaches it.
    return { summary: input.text.split(/(?<=[.!?])\\s/)[0] };
  },
});
`;

const TEST = `import assert from 'node:assert/strict';
import { test } from 'node:test';
import { createTestFleet, runAgent } from 'muster-bus/testing';
import summarise from '../agents/summarise.js';

test('summarise gives the first sentence', async () => {
  const { output } = await runAgent(summarise, { text: 'One. Two.' });
  assert.deepEqual(output, { summary: 'One.' });
});

test('digest summarises each text', async () => {
  const fleet = await createTestFleet({ files: 'agents', agents: [summarise] });
  const { output } = await fleet.run({ workflow: 'digest', input: { texts: ['One. Two.', 'Three.'] } });
  assert.deepEqual(output, [{ summary: 'One.' }, { summary: 'Three.' }]);
});
`;

const TSCONFIG = {
  compilerOptions: {
    target: 'es2023',
    module: 'nodenext',
    types: ['node'],
    strict: true,
    skipLibCheck: true,
    noEmit: true,
  },
  include: ['agents', 'test'],
};

const STEPS: Step[] = [
  ['npm install', 'for the types and the tests'],
  ['npm test', 'in memory, with no servers'],
  ['npx muster dev agents', 'the whole fleet, reloaded as you save'],
  [`npx ${RUN_STEP[0]}`, RUN_STEP[1]],
];

const json = (value: object): string => `${JSON.stringify(value, null, 2)}\n`;

export function typescriptProject({ name, packageFolder }: Setting): Template {
  const copy = npmPackage(packageFolder, VERSION);
  const versions = { ...MANIFEST.dependencies, ...MANIFEST.devDependencies };
  const manifest = {
    name,
    private: true,
    type: 'module',
    scripts: { dev: 'muster dev agents', test: 'tsc && tsx --test test/*.test.ts' },
    dependencies: { 'muster-bus': `file:${copy.path}` },
    devDependencies: Object.fromEntries(
      ['@types/node', 'tsx', 'typescript'].map((one) => [one, versions[one]]),
    ),
  };
  return {
    files: {
      'package.json': json(manifest),
      'tsconfig.json': json(TSCONFIG),
      '.gitignore': 'node_modules/\n.env\n',
      'README.md': readme(name, 'Agents and workflows for Muster. Both are in `agents/`.', STEPS),
      'agents/summarise.ts': AGENT,
      'agents/digest.yaml': schemaLine('../node_modules/muster-bus') + WORKFLOW,
      'test/digest.test.ts': TEST,
    },
    steps: STEPS,
    copy,
    manifest: {
      file: 'package.json',
      ifKept:
        `it needs the scripts ${JSON.stringify(manifest.scripts)}, with tsx, typescript and @types/node for them, ` +
        `and unless it has the dependency muster-bus, ${JSON.stringify(manifest.dependencies)}`,
    },
  };
}
