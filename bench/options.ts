// Node's own parser: from this folder, an old commander among the peers' packages would shadow the project's.
import { accessSync, constants } from 'node:fs';
import { dirname, resolve } from 'node:path';
import { parseArgs } from 'node:util';
import { CONTENDERS, takesPart, WORKLOADS } from './benchmark.js';
import type { Plan } from './trial.js';

export const USAGE = `Usage: npm run bench -- [options]

Measures Muster and its peers on a RabbitMQ and a Redis that it starts itself.

  --only A,B         workloads (default: all but soak)
  --contenders A,B   (default: all)
  --repeats N        after the warm-up (default: 5)
  --seconds N        of each repeat (default: 3)
  --shrink N         divide every count by N, to try the benchmark out
  --json FILE        also write the report there, with every sample
  --record           put the figures into docs/performance.md
  --profile DIR      write CPU profiles of Muster's services there
  --list             show the workloads and the contenders`;

export interface Options {
  plan: Omit<Plan, 'say'>;
  json?: string;
  record?: boolean;
  list?: boolean;
  help?: boolean;
}

/** Throws an error that names the option at fault. */
export function parseOptions(args: string[]): Options {
  const { values } = parseArgs({
    args,
    options: {
      only: { type: 'string' },
      contenders: { type: 'string' },
      repeats: { type: 'string', default: '5' },
      seconds: { type: 'string', default: '3' },
      shrink: { type: 'string', default: '1' },
      json: { type: 'string' },
      profile: { type: 'string' },
      record: { type: 'boolean' },
      list: { type: 'boolean' },
      help: { type: 'boolean', short: 'h' },
    },
  });
  const workloads = chosen('only', values.only, WORKLOADS) ?? WORKLOADS.filter((it) => !it.onlyWhenNamed);
  const contenders = chosen('contenders', values.contenders, CONTENDERS) ?? CONTENDERS;
  if (!workloads.some((workload) => contenders.some((contender) => takesPart(contender, workload)))) {
    throw new Error('None of these contenders takes part in these workloads. See --list.');
  }
  if (values.json !== undefined) assertWritable(values.json);
  const plan = {
    workloads: namesOf(workloads),
    contenders: namesOf(contenders),
    repeats: Math.round(numberIn('repeats', values.repeats, 1, 25)),
    seconds: numberIn('seconds', values.seconds, 0.1, 60),
    shrink: numberIn('shrink', values.shrink, 1, 1000),
    profileDir: values.profile,
  };
  if (values.record && (plan.shrink > 1 || plan.profileDir))
    throw new Error('--record takes only true figures: leave out --shrink and --profile.');
  return { plan, record: values.record, json: values.json, list: values.list, help: values.help };
}

const namesOf = (all: { name: string }[]): string[] => all.map(({ name }) => name);

function chosen<Item extends { name: string }>(
  option: string,
  text: string | undefined,
  all: Item[],
): Item[] | undefined {
  return text?.split(',').map((name) => {
    const item = all.find((it) => it.name === name.trim());
    if (item) return item;
    throw new Error(`--${option} has no ${JSON.stringify(name)}. Choose from ${namesOf(all).join(', ')}.`);
  });
}

function numberIn(option: string, text: string, min: number, max: number): number {
  const value = Number(text);
  if (value >= min && value <= max) return value;
  throw new Error(`--${option} must be a number from ${min} to ${max}.`);
}

/** Checked at once, and not when the figures are in. */
function assertWritable(file: string): void {
  try {
    accessSync(dirname(resolve(file)), constants.W_OK);
  } catch (cause) {
    throw new Error('--json must name a file in a folder that exists and is writable.', { cause });
  }
}
