import { randomHex, systemRandom } from '#clock';
import { isObject } from '#contracts';
import { defineAgent, type RunView } from '#sdk';
import { formatFailure, glimpse } from '../output/format.js';

/** Always the same, since a namespace can't be removed: however often it runs, one is left. */
export const NAMESPACE = 'muster-bench';
export const AGENT = 'echo';
export const WORKFLOW = 'chain';

/** A run that takes longer counts as failed. It also ends the runs of a benchmark that was killed. */
export const RUN_TTL = '1m';

export interface Shape {
  open: number;
  steps: number;
  bytes: number;
}

interface Message {
  run: number;
  /** How many steps it has been through. */
  hops: number;
  text: string;
}

export const echoAgent = ({ open }: Shape) =>
  defineAgent({
    name: AGENT,
    concurrency: open,
    run: (message: Message): Message => ({ ...message, hops: message.hops + 1 }),
  });

export function definitionsFor({ open, steps }: Shape): string {
  const outputOf = (step: number): string => `\${{ steps.step${step}.output }}`;
  const stepAt = (before: number) =>
    [`step${before + 1}`, { agent: AGENT, input: before === 0 ? '${{ input }}' : outputOf(before) }] as const;
  return JSON.stringify([
    { kind: 'Namespace', name: NAMESPACE, retention: '10s' },
    { kind: 'Agent', name: AGENT, ceiling: open },
    {
      kind: 'Workflow',
      name: WORKFLOW,
      ttl: RUN_TTL,
      input: { type: 'object', required: ['run', 'hops', 'text'] },
      steps: Object.fromEntries(Array.from({ length: steps }, (_, before) => stepAt(before))),
      output: outputOf(steps),
    },
  ]);
}

/** Gives each run an input of its own, and knows what must come back. */
export class Checker {
  private readonly text: string;

  constructor(private readonly shape: Shape) {
    this.text = randomHex(systemRandom, shape.bytes);
  }

  inputOf(run: number) {
    return { run, hops: 0, text: this.text } satisfies Message;
  }

  /** Undefined if all is as it should be. */
  flawIn(run: number, { id, state, output, error }: RunView): string | undefined {
    if (state !== 'completed')
      return `The run ${id} is ${state}. ${error ? formatFailure(error) : ''}`.trim();
    const isRight =
      isObject(output) && output.run === run && output.hops === this.shape.steps && output.text === this.text;
    return isRight ? undefined : `The run ${id} gave a wrong output: ${glimpse(output)}`;
  }
}
