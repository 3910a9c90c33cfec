import { type Json, type JsonObject, type Payload, type TraceSource, tracePointer } from '#contracts';
import { authorityOfRun } from '../kernel/authority.js';
import type { Attempt, Node } from '../kernel/node.js';
import { latestAttempt, nodeAt, type Run } from '../kernel/run.js';
import { newestFirst } from '../kernel/table.js';
import { isHeldOut } from '../patterns/verify.js';
import type { Lens } from '../privacy/veil.js';
import type { RecordEvent } from './records.js';

/** Something of an agent's work that a pointer can name. */
export interface Passage {
  seq: number;
  source: TraceSource;
  /** Those of the task that it comes from. */
  grants: string[] | undefined;
  valueThrough: (lens: Lens) => Json;
}

/** A run's notes, tool calls and tasks, but for those of verifiers. Nothing else of a trace is open to agents. */
export function* passagesOf(run: Run): Generator<Passage> {
  for (const path of run.nodes.keys()) {
    const node = nodeAt(run, path);
    const hasWorked = node.task !== undefined || node.reuse !== undefined;
    if (node.step.kind === 'task' && hasWorked && !isHeldOut(path))
      yield taskPassage(run, node, node.step.agent);
  }
  for (const seq of run.attempts.keys()) {
    const attempt = run.attempts.get(seq);
    if (!attempt || isHeldOut(attempt.path)) continue;
    for (const event of newestFirst(attempt.records))
      if (event.type !== 'trace-read') yield recordPassage(run, attempt, event);
  }
}

const sourceAt = (run: Run, seq: number, rest: Omit<TraceSource, 'pointer' | 'run'>): TraceSource => ({
  pointer: tracePointer({ run: run.id, seq }),
  run: run.id,
  ...rest,
});

export const grantsOf = (run: Run, { terms }: Attempt): string[] | undefined =>
  (terms.authority ?? authorityOfRun(run)).grants;

function taskPassage(run: Run, node: Node, agent: string): Passage {
  const attempt = latestAttempt(run, node);
  const { path, openedSeq: seq, opening, outcome } = node;
  return {
    seq,
    source: sourceAt(run, seq, { kind: 'task', node: path, agent }),
    grants: attempt ? grantsOf(run, attempt) : authorityOfRun(run).grants,
    valueThrough: (lens) =>
      shown({ input: opening.input, output: outcome?.output }, (payload: Payload) => lens.value(payload)),
  };
}

function recordPassage(
  run: Run,
  attempt: Attempt,
  event: Exclude<RecordEvent, { type: 'trace-read' }>,
): Passage {
  const kind = event.type === 'note-added' ? 'note' : 'tool-call';
  return {
    seq: event.seq,
    source: sourceAt(run, event.seq, { kind, node: attempt.path, agent: attempt.terms.agent }),
    grants: grantsOf(run, attempt),
    valueThrough(lens) {
      const show = (value: unknown, field: string): Json => lens.field(event, field, value) as Json;
      if (event.type === 'note-added') return show(event.data.note, 'note');
      const { tool, args, result, error } = event.data;
      return shown({ tool, args, result, error }, show);
    },
  };
}

/** The fields that have a value, as they are shown. */
const shown = <Value>(
  fields: Record<string, Value | undefined>,
  show: (value: Value, field: string) => Json,
): JsonObject =>
  Object.fromEntries(
    Object.entries(fields).flatMap(([field, value]) =>
      value === undefined ? [] : [[field, show(value, field)]],
    ),
  );
