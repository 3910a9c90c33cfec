import { randomUUID } from 'node:crypto';
import { appendFileSync, existsSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as pause } from 'node:timers/promises';
import { defineAgent, type Task } from 'muster-bus';

const FOLDER = process.env.NOTES_FOLDER ?? '';

/** The agents' own record of what they did, which outlives their process. */
const note = (entry: object): void => appendFileSync(join(FOLDER, 'notes'), `${JSON.stringify(entry)}\n`);

const delegate = (task: Task, key: string, input: unknown) =>
  task.delegate(key, {
    agent: 'part',
    input,
    objective: 'Give back the input.',
    outputFormat: 'As it came.',
    tools: [],
    sources: [],
    boundaries: [],
    callBudget: 0,
  });

export default [
  /** Asks for something else in each turn, and in another order. */
  defineAgent({
    name: 'fickle',
    concurrency: 2,
    async run(_, task) {
      const plan = await task.step('plan', () => randomUUID());
      note({ what: 'planned', run: task.run, plan });
      const keys = Math.random() < 0.5 ? ['left', 'right'] : ['right', 'left'];
      const pair = await Promise.all(keys.map((key) => delegate(task, key, { key, dice: randomUUID() })));
      const last = await delegate(task, 'last', { key: 'last', dice: randomUUID() });
      return { plan, parts: [...pair, last].map(({ output }) => output) };
    },
  }),
  defineAgent({
    name: 'part',
    concurrency: 4,
    async run(input: object, { run, signal }) {
      note({ what: 'part', run, ...input });
      while (!existsSync(join(FOLDER, 'released'))) await pause(20, undefined, { signal });
      return input;
    },
  }),
];
