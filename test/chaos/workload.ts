import type { BlobRef } from '#contracts';

/** What each step takes and gives. `execution` is the value of the execution that made it. */
export interface Figure {
  n: number;
  execution?: string;
  /** Holds `n` as text, where the fleet passes files. */
  file?: BlobRef;
}

/** One line of the agents' log: a handler was entered. */
export interface Execution {
  /** Unique to this execution, and part of its result. */
  value: string;
  attempt: string;
  idempotencyKey: string;
  run: string;
  step: string;
  input?: Figure;
  pid: number;
  atMs: number;
}

export const AGENTS_FOLDER = 'test/chaos/agents';
export const STEPS = ['first', 'second', 'third'];

/** The lease is short so that what a dead gateway held is soon tried again. `hold` keeps the defaults. */
const TERMS = 'lease: 4s, retry: { attempts: 5, backoff: 200ms }';

export const definitions = (isPrivate: boolean): string => `
{ kind: Agent, name: increment }
---
{ kind: Agent, name: double }
---
{ kind: Agent, name: hold }
---
kind: Workflow
name: sum
${isPrivate ? 'sensitive: [input.owner]' : ''}
steps:
  first: { agent: increment, ${TERMS} }
  second: { agent: double, input: "\${{ steps.first.output }}", ${TERMS} }
  third: { agent: increment, input: "\${{ steps.second.output }}", ${TERMS} }
output: \${{ steps.third.output.n }}
`;

export const rightOutput = (n: number): number => (n + 1) * 2 + 1;
