import fc from 'fast-check';
import { Refusal } from '../errors.js';
import { canonicalJson } from '../json.js';
import { MAX_MESSAGE_LENGTH } from '../limits.js';
import { MAX_REPLIES_PER_MESSAGE } from '../wire.js';
import { decodeAttemptId, decodeReplies, decodeTask, decodeVerdicts } from './decode.js';

const bytes = (value: unknown) => Buffer.from(JSON.stringify(value));
const decodeOne = (reply: unknown) => (decodeReplies(bytes([reply])) as any[])[0];

const about = { id: 'attempt-1', token: 'secret' };
const error = { code: 'card-declined', message: 'No.' };
const usage = { inputTokens: 3, outputTokens: 0, costUsd: 0.25 };
const worldModel = { rules: 'v3', sources: { prices: '2030-01' } };
const declaration = {
  confidenceScore: 1,
  sourceVersion: 'v1',
  expirationTimestamp: '2030-01-01T00:00:00+01:00',
};
const FULL_REPLIES: Record<string, unknown>[] = [
  { type: 'ack', ...about, nonce: 'n', hash: 'sha256:00', instance: 'host', build: 'v1' },
  { type: 'nack', ...about, error, nonce: 'n', retryAfterMs: 0, holdGate: false },
  { type: 'heartbeat', ...about, usage },
  { type: 'progress', ...about, data: [], usage },
  { type: 'checkpoint', ...about, key: 'constructor', value: {} },
  { type: 'result', ...about, output: false, declaration, usage, worldModel },
  { type: 'failure', ...about, error, retryable: false, retryAfterMs: 5, holdGate: true, usage },
  { type: 'hello', namespace: 'default', agent: 'echo', instance: 'host', build: 'v1', slots: 0, worldModel },
];

describe('decodeReplies', () => {
  it('reads each type, alone or in an array, with or without a BOM', () => {
    expect(decodeReplies(bytes(FULL_REPLIES))).toStrictEqual(FULL_REPLIES);
    expect(decodeReplies(Buffer.from(`\ufeff${JSON.stringify(FULL_REPLIES[0])}`))).toEqual([FULL_REPLIES[0]]);
    expect(decodeReplies(bytes([]))).toEqual([]);
  });

  it.each([
    ['malformed-json', 'not valid UTF-8', Buffer.from([0x22, 0xff, 0x22])],
    ['malformed-json', 'not valid JSON', Buffer.alloc(0)],
    ['invalid-reply', 'an object or an array, not null', bytes(null)],
    ['limit-exceeded', '1001 replies', bytes(Array(MAX_REPLIES_PER_MESSAGE + 1).fill({}))],
  ])('refuses a whole message with %s: %s', (code, message, body) => {
    expect(decodeReplies(body)).toMatchObject({ code, message: expect.stringContaining(message) });
  });

  it('takes null for absent, and a missing payload for null', () => {
    const reply = { type: 'result', ...about, declaration: null, usage: { costUsd: null } };
    expect(decodeOne(reply)).toStrictEqual({ type: 'result', ...about, output: null, usage: {} });
  });

  it('ignores unknown fields, whatever their names', () => {
    const extra = '"__proto__":{"retryable":false},"constructor":1,"later":2';
    const body = `{"type":"heartbeat","id":"a","token":"b",${extra},"usage":{${extra}}}`;
    const [reply] = decodeReplies(Buffer.from(body)) as any[];
    expect(reply).toStrictEqual({ type: 'heartbeat', id: 'a', token: 'b', usage: {} });
    expect(reply.retryable).toBeUndefined();
  });

  it('gives an error its defaults, and cuts its message between characters', () => {
    for (const given of [undefined, {}, { code: null, message: '' }]) {
      const reply = decodeOne({ type: 'nack', ...about, error: given });
      expect(reply.error).toEqual({ code: 'agent-error', message: 'No reason was given.' });
    }
    const { message } = decodeOne({ type: 'failure', ...about, error: { message: '😀'.repeat(5000) } }).error;
    expect(message).toBe(`${'😀'.repeat(MAX_MESSAGE_LENGTH / 2 - 1)}…`);
  });

  it.each([
    [{ type: 'reslt' }, 'Did you mean "result"?'],
    [{ type: 'constructor' }, 'type must be one of'],
    [{}, 'type is missing'],
    [{ type: 'ack', hash: 'h' }, 'nonce is missing'],
    [{ type: 'result', usage: { costUsd: -1 } }, 'usage.costUsd must be a number from 0'],
    [{ type: 'result', usage: [] }, 'usage must be an object, not an array'],
    [{ type: 'result', declaration: { expirationTimestamp: 'soon' } }, 'must be an RFC 3339 time'],
    [{ type: 'result', worldModel: { sources: { a: 1 } } }, 'worldModel.sources must be'],
    [{ type: 'failure', retryable: 'false' }, 'retryable must be true or false, not "false"'],
    [{ type: 'failure', error: { code: 'x'.repeat(65) } }, 'error.code must be a string of 1 to 64'],
    [{ type: 'checkpoint', key: '\ud800' }, 'key must be a well-formed string'],
  ])('finds %j invalid: %s', (fields, message) => {
    const raw = { ...about, ...fields };
    const error = { code: 'invalid-reply', message: expect.stringContaining(message) };
    expect(decodeOne(raw)).toMatchObject({ type: 'invalid', error, raw, ...about });
  });

  it('finds a number invalid that is too large to be finite', () => {
    const body = Buffer.from('{"type":"heartbeat","id":"a","token":"b","usage":{"costUsd":1e999}}');
    expect(decodeReplies(body)).toMatchObject([{ type: 'invalid' }]);
  });

  it('keeps what a verdict must echo, and never quotes a token', () => {
    const ack = decodeOne({ type: 'ack', id: 'a', token: 'secret\n', nonce: 'n' });
    expect(ack).toMatchObject({ claimedType: 'ack', id: 'a', token: undefined, nonce: 'n' });
    expect(ack.error.message).not.toContain('secret');
    expect(decodeOne({ type: 'hello', agent: 'No', instance: 'host' })).toMatchObject({ id: 'host' });
  });

  it('survives any nesting, and so does whoever serialises an invalid reply', () => {
    const deep = '['.repeat(200_000) + ']'.repeat(200_000);
    const body = `[${deep},{"type":"result","id":"a","token":"b","usage":{"costUsd":${deep}}},{"type":"result","id":"a","token":"b","output":${deep}}]`;
    const [bare, inEnvelope, inPayload] = decodeReplies(Buffer.from(body)) as any[];
    expect(JSON.parse(JSON.stringify([bare, inEnvelope]))).toMatchObject([{ type: 'invalid' }, { id: 'a' }]);
    expect(inPayload.type).toBe('result');
  });

  it('passes any payload through unchanged', () => {
    const payloads = fc.json({ stringUnit: 'binary' }).filter((text) => !/\d{22}/.test(text));
    const property = fc.property(payloads, (text) => {
      const output = JSON.parse(text);
      expect(JSON.stringify(decodeOne({ type: 'result', ...about, output }).output)).toBe(
        JSON.stringify(output),
      );
    });
    fc.assert(property, { seed: 1, numRuns: 300 });
  });

  it('either names a spoilt field or gives a reply that decodes to itself, and spares its neighbours', () => {
    const spoilt = fc
      .constantFrom(...FULL_REPLIES)
      .chain((reply) => fc.tuple(fc.constant(reply), fc.constantFrom(...Object.keys(reply)), fc.jsonValue()));
    const property = fc.property(spoilt, ([reply, field, value]) => {
      const [first, second] = decodeReplies(bytes([{ ...reply, [field]: value }, reply])) as any[];
      expect(second).toEqual(reply);
      if (first.type === 'invalid') expect(first.error.message).toContain(field);
      else expect(canonicalJson(decodeOne(first))).toBe(canonicalJson(first));
    });
    fc.assert(property, { seed: 2, numRuns: 1000 });
  });

  it('answers any damage to the bytes with items or a refusal', () => {
    const sound = bytes(FULL_REPLIES);
    const damage = fc.array(fc.tuple(fc.nat(sound.length - 1), fc.nat(255)), { maxLength: 3 });
    const property = fc.property(damage, (changes) => {
      const body = Buffer.from(sound);
      for (const [at, byte] of changes) body[at] = byte;
      const decoded = decodeReplies(body);
      return decoded instanceof Refusal || decoded.length === JSON.parse(body.toString()).length;
    });
    fc.assert(property, { seed: 3, numRuns: 1000 });
  });
});

describe('decodeTask', () => {
  const task = { ...about, run: 'r', step: 's', attempt: 1, idempotencyKey: 'k', leaseMs: 1, timeoutMs: 2 };

  it('reads a task, and ignores what it does not know', () => {
    const known = { ...task, input: { constructor: 1 }, saved: { constructor: null } };
    expect(decodeTask(bytes({ ...known, weather: {} }))).toEqual(known);
    expect(decodeTask(bytes(task))).toEqual({ ...task, input: null });
  });

  it('refuses one that is wrong, whose id and token can still be read', () => {
    const body = bytes({ ...task, attempt: 0 });
    expect(decodeTask(body)).toMatchObject({
      code: 'undeliverable',
      details: { errors: [{ path: 'attempt' }] },
    });
    expect(decodeAttemptId(body)).toEqual(about);
    expect(decodeTask(bytes([task]))).toBeInstanceOf(Refusal);
    expect(decodeAttemptId(bytes({ id: 'a' }))).toBeUndefined();
  });
});

describe('decodeVerdicts', () => {
  it('keeps those that it can read', () => {
    const go = { id: 'a', type: 'ack', nonce: 'n', verdict: 'go' };
    const refused = { id: 'a', type: 'checkpoint', key: 'k', verdict: 'refused', error };
    expect(decodeVerdicts(bytes([go, null, { ...go, verdict: 'dance' }, refused]))).toEqual([go, refused]);
    expect(decodeVerdicts(Buffer.from('['))).toEqual([]);
  });
});
