import { randomInt, randomUUID } from 'node:crypto';
import { appendFileSync, existsSync } from 'node:fs';
import { text } from 'node:stream/consumers';
import { setTimeout as pause } from 'node:timers/promises';
import { defineAgent, type Task } from 'muster-bus';
import type { Execution, Figure } from '../workload.js';

/** Long enough that a fault finds some tasks in the middle. */
const WORK_MS = { least: 20, most: 200 };
const LOOK_EVERY_MS = 50;

/** The line is written before the work begins, so it outlives any end of this process. */
function begin({ id, run, stepName, idempotencyKey }: Task, input?: Figure): string {
  const value = randomUUID();
  const line: Execution = {
    value,
    attempt: id,
    idempotencyKey,
    run,
    step: stepName,
    input,
    pid: process.pid,
    atMs: Date.now(),
  };
  appendFileSync(process.env.EXECUTIONS_FILE ?? '', `${JSON.stringify(line)}\n`);
  return value;
}

const arithmetic = (name: string, operate: (n: number) => number) =>
  defineAgent({
    name,
    concurrency: 100,
    async run(input: Figure, task): Promise<Figure> {
      const execution = begin(task, input);
      await pause(randomInt(WORK_MS.least, WORK_MS.most));
      const n = operate(input.file ? Number(await text(await task.blobs.read(input.file))) : input.n);
      return { n, execution, file: process.env.PASSES_FILES ? await task.blobs.write(String(n)) : undefined };
    },
  });

export const increment = arithmetic('increment', (n) => n + 1);
export const double = arithmetic('double', (n) => n * 2);

/** Works until a file appears. */
export const hold = defineAgent({
  name: 'hold',
  concurrency: 4,
  async run({ until }: { until: string }, task) {
    const execution = begin(task);
    while (!existsSync(until)) await pause(LOOK_EVERY_MS, undefined, { signal: task.signal });
    return { execution };
  },
});
