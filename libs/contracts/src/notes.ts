import type { Failure } from './errors.js';
import { jsonPointer, keysOfPointer } from './json-pointer.js';
import { canonicalJson, isObject, type Json, sha256 } from './json.js';
import type { Payload } from './payload.js';

/** The ops of a `call` that write to the trace, and those that read it. */
export const TRACE_OPS = {
  note: 'note.add',
  tool: 'tool.record',
  resolve: 'trace.resolve',
  search: 'trace.search',
} as const;

export const isReadOp = (op: string): boolean => op === TRACE_OPS.resolve || op === TRACE_OPS.search;

/** A note, and each of a tool call's arguments and result. */
export const MAX_RECORD_BYTES = 64 * 1024;

/** Notes, tool calls and readings together, in one attempt. */
export const MAX_RECORDS = 1000;

export const MAX_SEARCH_HITS = 50;

/** Lets a task read its submitter's other runs. Unlike any other grant, it counts only where it is named. */
export const READ_RUNS_GRANT = 'trace:read';

/** Names a place in a trace, and can stand anywhere in a payload. It reads `RUN#SEQ`, and then a JSON Pointer. */
export type TracePointer = { $pointer: string };

export interface TracePlace {
  run: string;
  seq: number;
  /** The keys that lead to a part of the value. */
  path: string[];
}

const POINTER = /^([0-9a-f]{24})#([1-9]\d{0,8})(\/.{0,1000})?$/s;

export function tracePointer({
  run,
  seq,
  path = [],
}: Omit<TracePlace, 'path'> & Partial<TracePlace>): TracePointer {
  return { $pointer: `${run}#${seq}${jsonPointer(path)}` };
}

/** Takes a pointer or its text. */
export function parseTracePointer(pointer: unknown): TracePlace | undefined {
  const text = isObject(pointer) ? pointer.$pointer : pointer;
  const [, run, seq, keys = ''] = (typeof text === 'string' && POINTER.exec(text)) || [];
  if (run === undefined) return undefined;
  return { run, seq: Number(seq), path: keysOfPointer(keys) };
}

/** One use of a tool, as its agent reports it. A query is one too. */
export interface ToolCall {
  /** As the brief spells it, if there is one. */
  tool: string;
  /** A call without them is never taken for a repeat, so give `{}` for none. */
  args?: Json;
  result?: Json;
  /** Set if it failed. */
  error?: Partial<Failure>;
  durationMs?: number;
  /** It asks again on purpose, until something changes. */
  poll?: boolean;
}

/** A value that is too large to record is kept as its digest, which still shows whether it came twice. */
export const digestIfLarge = ({ value, bytes }: Payload): Json | undefined =>
  bytes > MAX_RECORD_BYTES ? { $digest: sha256(canonicalJson(value)), bytes } : undefined;

/** Where something that an agent can read stands. */
export interface TraceSource {
  pointer: TracePointer;
  kind: 'note' | 'tool-call' | 'task';
  run: string;
  node: string;
  agent: string;
}

export interface Resolved<Value = Json> extends TraceSource {
  /** A note as it was given, a tool call's `{ tool, args, result, error }`, or a task's `{ input, output }`. */
  value: Value;
  /** Some of the value is sensitive, and a mask stands in its place. */
  masked: boolean;
}

export interface TraceSearch {
  text: string;
  /**
   * `text` finds what has all the words. `vector` finds what is nearest in meaning, and needs an embeddings endpoint.
   * @default 'text'
   */
  by?: 'text' | 'vector';
  /**
   * `run` is the task's own run and those that started it. `runs` adds its submitter's others.
   * @default 'run'
   */
  scope?: 'run' | 'runs';
  /** @default 10 */
  limit?: number;
}

export interface TraceHit extends TraceSource {
  excerpt: string;
}

export interface ToolCounts {
  calls: number;
  /** The same tool, arguments and result as an earlier call of the same turn. */
  repeated: number;
  failed: number;
  /** To a tool that the brief does not list. */
  outOfBrief: number;
}

export interface ToolUse extends ToolCounts {
  /** The most used first. Nothing of a private run or of a verifier is listed by name. */
  tools: ({ tool: string } & ToolCounts)[];
}

/** How one turn used its tools. */
export interface Retrospective extends ToolUse {
  /** The brief's `callBudget`, and what the task had drawn on it by this turn's last tool call. */
  budget?: number;
  budgetUsed?: number;
}

/** The sum of an agent's retrospectives. */
export interface AgentToolUse extends ToolUse {
  agent: string;
  /** Those that called a tool. */
  turns: number;
  turnsOverBudget: number;
  latest?: Retrospective;
}
