import { failure, type Failure, Refusal } from '../errors.js';
import { isObject, type Json, type JsonObject, parseJson } from '../json.js';
import { MAX_MESSAGE_LENGTH } from '../limits.js';
import { MAX_REPLIES_PER_MESSAGE, type Reply, type TaskMessage, type Verdict } from '../wire.js';
import { CHECKPOINT_KEY, KEY, oneOf, type Rule } from './rules.js';
import { describe, mistakeIn, ShapeReader } from './shape.js';
import * as shapes from './wire-shapes.js';

/** A reply that can't be applied, with whatever it takes to answer it, where that much was valid. */
export interface InvalidReply {
  type: 'invalid';
  error: Failure;
  /** The reply as it came, token included. If it is nested too deep to be serialised, a string that says so. */
  raw: Json;
  claimedType?: string;
  /** For a hello, its `instance`. */
  id?: string;
  token?: string;
  nonce?: string;
  key?: string;
}

/** Well within what a recursive walk, such as JSON.stringify, can take. */
const MAX_RAW_DEPTH = 512;

const utf8 = new TextDecoder('utf-8', { fatal: true });

const REPLY_READERS: Record<Reply['type'], (reader: ShapeReader, raw: JsonObject) => Reply> = {
  ack: (reader, raw) => ({ type: 'ack', ...reader.read(shapes.AckShape, raw) }),
  nack: (reader, raw) => ({ type: 'nack', ...withError(reader.read(shapes.NackShape, raw)) }),
  heartbeat: (reader, raw) => ({ type: 'heartbeat', ...reader.read(shapes.HeartbeatShape, raw) }),
  progress: (reader, raw) => ({ type: 'progress', data: null, ...reader.read(shapes.ProgressShape, raw) }),
  checkpoint: (reader, raw) => ({
    type: 'checkpoint',
    value: null,
    ...reader.read(shapes.CheckpointShape, raw),
  }),
  result: (reader, raw) => ({ type: 'result', output: null, ...reader.read(shapes.ResultShape, raw) }),
  failure: (reader, raw) => ({ type: 'failure', ...withError(reader.read(shapes.FailureShape, raw)) }),
  handoff: (reader, raw) => ({ type: 'handoff', input: null, ...reader.read(shapes.HandoffShape, raw) }),
  suspend: (reader, raw) => ({ type: 'suspend', ...reader.read(shapes.SuspendShape, raw) }),
  call: (reader, raw) => ({ type: 'call', args: null, ...reader.read(shapes.CallShape, raw) }),
  hello: (reader, raw) => ({ type: 'hello', ...reader.read(shapes.HelloShape, raw) }),
};
const REPLY_TYPE = oneOf(Object.keys(REPLY_READERS));
const isReplyType = (type: unknown): type is Reply['type'] => REPLY_TYPE.accepts(type);

/**
 * One item for each reply in a message, or a refusal of the whole message.
 * Payloads are passed on unchecked: their size and depth are for `Payload.check`.
 */
export function decodeReplies(body: Buffer): (Reply | InvalidReply)[] | Refusal {
  const json = parseBody(body, 'The reply');
  if (json instanceof Refusal) return json;
  if (isObject(json)) return [decodeReply(json)];
  if (!Array.isArray(json)) {
    return new Refusal('invalid-reply', `The reply must be an object or an array, not ${describe(json)}.`);
  }
  if (json.length > MAX_REPLIES_PER_MESSAGE) {
    const message = `The message holds ${json.length} replies, over the limit of ${MAX_REPLIES_PER_MESSAGE}.`;
    return new Refusal('limit-exceeded', message, { limit: MAX_REPLIES_PER_MESSAGE });
  }
  return json.map(decodeReply);
}

export function decodeTask(body: Buffer): TaskMessage | Refusal {
  const json = parseBody(body, 'The task');
  if (json instanceof Refusal) return json;
  if (!isObject(json))
    return new Refusal('undeliverable', `The task must be an object, not ${describe(json)}.`);
  const reader = new ShapeReader('ignore');
  const task = { input: null, ...reader.read(shapes.TaskShape, json) };
  if (reader.mistakes.length === 0) return task;
  return new Refusal('undeliverable', `The task is invalid: ${reader.summary}`, { errors: reader.mistakes });
}

/** What it takes to nack a task that `decodeTask` refused, if it has that much. */
export function decodeAttemptId(body: Buffer): Pick<TaskMessage, 'id' | 'token'> | undefined {
  const json = parseBody(body, 'The task');
  if (json instanceof Refusal || !isObject(json)) return undefined;
  const [id, token] = [ifValid(json.id, shapes.ATTEMPT_ID), ifValid(json.token, KEY)];
  return id !== undefined && token !== undefined ? { id, token } : undefined;
}

/** Leaves out what it can't read: a reply that needs an answer is sent again until it has one. */
export function decodeVerdicts(body: Buffer): Verdict[] {
  const json = parseBody(body, 'The verdict');
  if (json instanceof Refusal) return [];
  const verdicts: Verdict[] = [];
  for (const raw of Array.isArray(json) ? json : [json]) {
    if (!isObject(raw)) continue;
    const reader = new ShapeReader('ignore');
    const verdict = reader.read(shapes.VerdictShape, raw);
    if (reader.mistakes.length > 0) continue;
    verdicts.push(verdict.error ? withError(verdict) : (verdict as Verdict));
  }
  return verdicts;
}

/** Cuts an error's message to `MAX_MESSAGE_LENGTH`, between characters. */
export function cutMessage(message: string): string {
  if (message.length <= MAX_MESSAGE_LENGTH) return message;
  return `${message.slice(0, MAX_MESSAGE_LENGTH - 1).replace(/\p{Cs}$/u, '')}…`;
}

function parseBody(body: Buffer, what: string): Json | Refusal {
  try {
    return parseJson(utf8.decode(body), what);
  } catch (error) {
    return error instanceof Refusal ? error : new Refusal('malformed-json', `${what} is not valid UTF-8.`);
  }
}

function decodeReply(raw: Json): Reply | InvalidReply {
  if (!isObject(raw)) return invalid(raw, `A reply must be an object, not ${describe(raw)}.`);
  const { type } = raw;
  if (!isReplyType(type))
    return invalid(raw, `Invalid reply: ${mistakeIn('type', type, REPLY_TYPE).message}`);
  const reader = new ShapeReader('ignore');
  const reply = REPLY_READERS[type](reader, raw);
  return reader.mistakes.length === 0 ? reply : invalid(raw, `Invalid ${type}: ${reader.summary}`);
}

function withError<T extends { error?: Partial<Failure> }>(reply: T): T & { error: Failure } {
  const { code = 'agent-error', message } = reply.error ?? {};
  const isGiven = typeof message === 'string' && message !== '';
  return {
    ...reply,
    error: { code, message: isGiven ? cutMessage(message) : 'No reason was given.' },
  };
}

function invalid(raw: Json, message: string): InvalidReply {
  const fields = isObject(raw) ? raw : {};
  return {
    type: 'invalid',
    error: failure('invalid-reply', cutMessage(message)),
    raw: isDeeperThan(MAX_RAW_DEPTH, raw) ? `(nested deeper than ${MAX_RAW_DEPTH} levels)` : raw,
    claimedType: ifValid(fields.type, KEY),
    id: ifValid(fields.type === 'hello' ? fields.instance : fields.id, shapes.ATTEMPT_ID),
    token: ifValid(fields.token, KEY),
    nonce: ifValid(fields.nonce, KEY),
    key: ifValid(fields.key, CHECKPOINT_KEY),
  };
}

const ifValid = (value: Json | undefined, rule: Rule): string | undefined =>
  typeof value === 'string' && rule.accepts(value) ? value : undefined;

function isDeeperThan(depth: number, value: Json): boolean {
  if (typeof value !== 'object' || value === null) return false;
  return depth === 0 || Object.values(value).some((member) => isDeeperThan(depth - 1, member));
}
