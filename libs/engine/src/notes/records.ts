import {
  type CallReply,
  checkRequest,
  cutMessage,
  digestIfLarge,
  isReadOp,
  type Json,
  MAX_RECORD_BYTES,
  MAX_RECORDS,
  NoteShape,
  orRefusal,
  Payload,
  Refusal,
  type Shape,
  ToolCallShape,
  TRACE_OPS,
  type TracePointer,
  tracePointer,
} from '#contracts';
import type { CommandOf } from '../commands.js';
import type { DataOf, EventOf } from '../kernel/events.js';
import type { Attempt, Node } from '../kernel/node.js';
import type { Recorder } from '../kernel/recorder.js';
import { nodeAt, type Run } from '../kernel/run.js';
import { newestFirst, pushed } from '../kernel/table.js';
import { briefOf } from '../leaves/colleagues.js';
import { printOf } from '../patterns/fingerprint.js';
import { isHeldOut } from '../patterns/verify.js';
import type { RecordEvents } from './events.js';

export type RecordEvent = EventOf<keyof RecordEvents>;
type ToolEvent = EventOf<'tool-called'>;

/** Records may fill this share of a trace. The rest is kept for the work, which must not fail for its account. */
const SHARE_OF_TRACE = 0.5;

const OPS = new Set<string>(Object.values(TRACE_OPS));
export const isTraceOp = (op: string): boolean => OPS.has(op);

export function evolveRecords(node: Node, attempt: Attempt, event: RecordEvent): void {
  attempt.records = pushed(attempt.records, event);
  if (event.type === 'note-added') node.notes = pushed(node.notes, event);
  if (event.type === 'tool-called') node.toolCalls = (node.toolCalls ?? 0) + 1;
}

/** Oldest first. */
export const toolCallsOf = ({ records }: Attempt): ToolEvent[] =>
  [...newestFirst(records)].filter((event) => event.type === 'tool-called').reverse();

/** A note stands for its task, whose handler is called again from the top. A tool is called anew in each attempt. */
function recordedFor(node: Node, attempt: Attempt, { op, key }: Pick<CallReply, 'op' | 'key'>) {
  if (op === TRACE_OPS.note)
    return [...newestFirst(node.notes)].find(({ seq, data }) => data.key === key && seq > node.generation);
  const type = op === TRACE_OPS.tool ? 'tool-called' : 'trace-read';
  return [...newestFirst(attempt.records)].find((event) => event.type === type && event.data.key === key);
}

/** The result of a call that has added a note or a tool call. */
export function pointerMadeBy(run: Run, attemptSeq: number, call: CallReply): TracePointer | undefined {
  const attempt = run.attempts.get(attemptSeq);
  if (!attempt || !isTraceOp(call.op) || isReadOp(call.op)) return undefined;
  const event = recordedFor(nodeAt(run, attempt.path), attempt, call);
  return event && tracePointer({ run: run.id, seq: event.seq });
}

/** Records a note or a tool call. Of a reading it only says whether it may be made, as that can reach other logs. */
export function answerTraceCall(
  recorder: Recorder,
  node: Node,
  attempt: Attempt,
  call: CallReply,
): Refusal | undefined {
  if (recordedFor(node, attempt, call)) return undefined;
  if (isReadOp(call.op) && isHeldOut(node.path))
    return new Refusal('not-allowed', 'A verifier judges what it is given, and can read nothing else.');
  const refusal = orRefusal(() => {
    checkRoom(recorder, attempt);
    if (call.op === TRACE_OPS.note) addNote(recorder, node, call);
    if (call.op === TRACE_OPS.tool) addToolCall(recorder, node, attempt, call);
  });
  return refusal instanceof Refusal ? refusal : undefined;
}

export function hearTraceRead(
  recorder: Recorder,
  { type, attempt: seq, ...reading }: CommandOf<'trace-read'>,
): Refusal | undefined {
  const attempt = recorder.run.attempts.get(seq);
  if (!attempt || attempt.end) return new Refusal('stale-attempt', 'The attempt is over.');
  const node = nodeAt(recorder.run, attempt.path);
  if (recordedFor(node, attempt, reading)) return undefined;
  const refusal = orRefusal(() => checkRoom(recorder, attempt));
  if (refusal instanceof Refusal) return refusal;
  recorder.cause = node.lastSeq;
  recorder.record(type, node.path, { ...reading, args: recorder.admit(reading.args) });
  return undefined;
}

function checkRoom({ traceBytes, context }: Recorder, { records }: Attempt): void {
  const what = 'notes, tool calls and readings';
  if ((records?.size ?? 0) >= MAX_RECORDS)
    throw new Refusal('limit-exceeded', `An attempt may record at most ${MAX_RECORDS} ${what}.`);
  const room = context.limits.maxTraceBytes * SHARE_OF_TRACE;
  if (traceBytes > room)
    throw new Refusal('limit-exceeded', `A trace takes no more ${what} past ${room} bytes.`);
}

function orThrow<Value>(value: Value | Refusal): Value {
  if (value instanceof Refusal) throw value;
  return value;
}

export const argsOf = <Args extends object>(shape: Shape<Args>, { args }: CallReply): Args =>
  orThrow(checkRequest(shape, args, "The call's args"));

function addNote(recorder: Recorder, node: Node, call: CallReply): void {
  const { note = null } = argsOf(NoteShape, call);
  const limits = { ...recorder.context.limits, maxPayloadBytes: MAX_RECORD_BYTES };
  const payload = orThrow(Payload.check(note, 'note', limits));
  recorder.record('note-added', node.path, { key: call.key, note: recorder.admit(payload) });
}

function addToolCall(recorder: Recorder, node: Node, attempt: Attempt, call: CallReply): void {
  const { tool, args, result, error, durationMs, poll } = argsOf(ToolCallShape, call);
  const brief = briefOf(node);
  const asked = (node.task?.carried.answers?.size ?? 0) + (node.task?.calls?.size ?? 0);
  const data: DataOf<'tool-called'> = {
    key: call.key,
    tool,
    args: abridged(recorder, args, 'args'),
    result: abridged(recorder, result, 'result'),
    error: error && { code: error.code ?? 'tool-error', message: cutMessage(error.message ?? '') },
    durationMs,
    poll: poll || undefined,
    isOutOfBrief: brief?.tools.includes(tool) === false || undefined,
    budget: brief?.callBudget,
    budgetUsed: brief && asked + (node.toolCalls ?? 0) + 1,
  };
  data.repeats = toolCallsOf(attempt).find((earlier) => isRepeat(earlier.data, data))?.seq;
  recorder.record('tool-called', node.path, data);
}

function abridged(recorder: Recorder, value: Json | undefined, place: string): Payload | undefined {
  if (value === undefined) return undefined;
  const payload = orThrow(
    Payload.check(value, place, { ...recorder.context.limits, maxPayloadBytes: Infinity }),
  );
  const digest = digestIfLarge(payload);
  return recorder.admit(digest ? Payload.of(digest) : payload);
}

const isSame = (one?: Payload, other?: Payload): boolean =>
  (one && printOf(one).print) === (other && printOf(other).print);

/** To try again what failed is no repeat, and nor is a call that gave something new. */
const isRepeat = (earlier: DataOf<'tool-called'>, call: DataOf<'tool-called'>): boolean =>
  earlier.tool === call.tool &&
  call.args !== undefined &&
  !(earlier.error ?? call.error ?? call.poll) &&
  isSame(earlier.args, call.args) &&
  isSame(earlier.result, call.result);
