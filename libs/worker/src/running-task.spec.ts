import { DEFAULT_LIMITS, MAX_MESSAGE_LENGTH } from '#contracts';
import { TaskError } from './index.js';
import { MAX_REPORTS_PER_SECOND } from './progress.js';
import { never, Rig, silentOn } from './rig.fixture.js';

let rig: Rig;
beforeEach(async () => {
  rig = await Rig.start();
});

/** Runs one task, and gives its result or failure. */
async function outcomeOf(run: (input: any, task: any) => unknown, fields = {}, options = {}) {
  rig.startWorker({ run }, options);
  await rig.send(fields);
  await rig.clock.advance(0);
  return [...rig.replies('result'), ...rig.replies('failure')][0];
}

describe('an output', () => {
  const circular: any = { inner: {} };
  circular.inner.back = circular;
  const nested = (depth: number) => JSON.parse('['.repeat(depth) + ']'.repeat(depth));
  const shared = { a: 1 };
  const awkward = JSON.parse('{"__proto__":[],"constructor":{},"text":"\\u0000\\\\u0000😀\\ud800"}');

  it.each([
    ['undefined', undefined, null],
    ['awkward keys and text', awkward, awkward],
    ['a Date and an absent member', { at: new Date(0), gone: undefined }, { at: '1970-01-01T00:00:00.000Z' }],
    ['an object with its own toJSON', { circular, toJSON: () => 'mine' }, 'mine'],
    ['one object twice', [shared, shared], [shared, shared]],
    ['the deepest nesting', nested(128), nested(128)],
  ])('can be %s', async (_, output, expected) => {
    expect(JSON.stringify((await outcomeOf(() => output)).output)).toBe(JSON.stringify(expected));
  });

  it.each([
    ['invalid-reply', 'output.inner.back is a circular reference', circular],
    ['invalid-reply', 'output.n[1] is a bigint', { n: [1, 2n] }],
    ['invalid-reply', 'output.score is NaN', { score: NaN }],
    ['invalid-reply', 'output.seen is a Set', { seen: new Set([1]) }],
    ['invalid-reply', 'output[0] is a Promise', [never()]],
    ['invalid-reply', 'output is a function', never],
    ['invalid-reply', 'cannot be written as JSON', { toJSON: () => 1n }],
    ['unsafe-number', 'output.id is a number beyond 2^53', { id: 2 ** 60 }],
    ['payload-too-deep', 'limit of 128 levels', nested(50_000)],
  ])('fails for good with %s: %s', async (code, message, output) => {
    expect(await outcomeOf(() => output)).toMatchObject({
      error: { code, message: expect.stringContaining(message) },
      retryable: false,
    });
  });

  it('passes at the limit, and one byte over fails with the size and the limit', async () => {
    rig.startWorker({}, { limits: { ...DEFAULT_LIMITS, maxPayloadBytes: 1002 } });
    await rig.send({ input: 'é'.repeat(500) });
    await rig.send({ input: `${'é'.repeat(500)}x` });
    await rig.clock.advance(0);
    expect(rig.replies('result')).toMatchObject([{ id: 't1' }]);
    const error = {
      code: 'payload-too-large',
      message: 'output is 1003 bytes, over the limit of 1002 bytes.',
    };
    expect(rig.replies('failure')).toMatchObject([{ id: 't2', error, retryable: false }]);
  });
});

describe('a thrown value', () => {
  const failing = (fields: object) => Object.assign(new Error('No.'), fields);
  const plain = { error: { code: 'agent-error', message: 'No.' }, retryable: true };

  it.each([
    ['an error', failing({}), plain],
    ['a string', 'No.', plain],
    ["a system's code", failing({ code: 'ECONNRESET' }), plain],
    ['too long a code', failing({ code: 'a'.repeat(65) }), plain],
    ['a gate held for no time', failing({ holdGate: true, retryAfterMs: NaN }), plain],
    [
      'a TaskError',
      new TaskError('No.', { code: 'card-declined', retryable: false }),
      { error: { code: 'card-declined', message: 'No.' }, retryable: false },
    ],
    [
      'a look-alike',
      failing({ retryAfterMs: 1.5, holdGate: true }),
      { ...plain, retryAfterMs: 2, holdGate: true },
    ],
    ['a time in the past', failing({ retryAfterMs: -5 }), { ...plain, retryAfterMs: 0 }],
    ['undefined', undefined, { ...plain, error: { code: 'agent-error', message: 'undefined' } }],
    [
      'an object with no text',
      Object.create(null),
      { ...plain, error: { code: 'agent-error', message: expect.stringContaining('cannot be read') } },
    ],
  ])('can be %s', async (_, thrown, expected) => {
    const failure = await outcomeOf(() => {
      throw thrown;
    });
    expect(failure).toEqual({ type: 'failure', id: 't1', token: 't1-token', ...expected });
  });

  it('has its message cut before it is sent', async () => {
    await outcomeOf(() => Promise.reject(new Error('x'.repeat(10_000_000))));
    expect(rig.messages.at(-1)!.body.length).toBeLessThan(MAX_MESSAGE_LENGTH + 200);
    expect(rig.replies('failure')).toHaveLength(1);
  });

  it('aborts the signal, for the sake of work that the handler left running', async () => {
    let signal;
    await outcomeOf((_, task) => {
      signal = task.signal;
      throw new Error('No.');
    });
    expect(signal.aborted).toBe(true);
  });
});

describe('spend and declare', () => {
  it('add up, and need no `this`', async () => {
    const result = await outcomeOf((_, { spend, declare }) => {
      spend({ inputTokens: 10, costUsd: 0.5, totalTokens: 10 });
      spend({ inputTokens: 5, outputTokens: 1 });
      declare({ confidenceScore: 0.2, sourceVersion: 'v1' });
      declare({ confidenceScore: 0.9 });
    });
    expect(result.usage).toEqual({ inputTokens: 15, outputTokens: 1, costUsd: 0.5 });
    expect(result.declaration).toEqual({ confidenceScore: 0.9, sourceVersion: 'v1' });
  });

  it.each([
    ['spend', { costUsd: NaN }, 'costUsd must be a number'],
    ['spend', { input_tokens: 3 }, 'Did you mean "inputTokens"?'],
    ['declare', { confidenceScore: 80 }, 'confidenceScore must be a number from 0 to 1, not 80'],
  ])('throw on %s(%j)', async (method, value, message) => {
    expect(await outcomeOf((_, task) => task[method](value))).toMatchObject({
      error: { message: expect.stringContaining(message) },
      retryable: false,
    });
  });
});

describe('believe', () => {
  it("gives one result a world model in place of the agent's", async () => {
    const run = (_input: unknown, task: any) => task.attempt === 1 && task.believe({ sources: { tax: '2' } });
    rig.startWorker({ run, worldModel: { rules: 'kyc@1' } });
    for (const attempt of [1, 2]) {
      await rig.send({ attempt });
      await rig.clock.advance(0);
    }
    expect(rig.replies('result').map(({ worldModel }) => worldModel)).toEqual([
      { sources: { tax: '2' } },
      { rules: 'kyc@1' },
    ]);
  });
});

describe('progress', () => {
  const flood = (task: any) => {
    for (let count = 1; count <= 1000; count++) task.progress(count);
  };
  const expected = [...Array.from({ length: MAX_REPORTS_PER_SECOND }, (_, index) => index + 1), 1000];

  it('is bounded in rate, and the latest follows', async () => {
    await outcomeOf((_, task) => (flood(task), never()));
    expect(rig.replies('progress')).toHaveLength(MAX_REPORTS_PER_SECOND);
    await rig.clock.advance(1000);
    expect(rig.replies('progress').map(({ data }) => data)).toEqual(expected);
  });

  it('goes out before the result', async () => {
    await outcomeOf((_, task) => flood(task));
    expect(rig.messages.at(-1)!.replies.map(({ data, type }) => data ?? type)).toEqual([
      ...expected,
      'result',
    ]);
  });

  it('is dropped, with one warning, if it is too large or no JSON', async () => {
    const result = await outcomeOf((_, task) => {
      task.progress('x'.repeat(DEFAULT_LIMITS.maxProgressBytes));
      task.progress(1n);
    });
    expect([result.type, rig.replies('progress'), rig.logs.length]).toEqual(['result', [], 1]);
  });
});

describe('step', () => {
  it('gives the same values on the first run and on a replay', async () => {
    const values = { constructor: new Date(0), ['__proto__']: undefined, toString: null, 'a\nb': { n: [1] } };
    const seen: unknown[][] = [];
    let calls = 0;
    await outcomeOf(async (_, { step }) => {
      seen.push(
        await Promise.all(Object.entries(values).map(([key, value]) => step(key, () => (calls++, value)))),
      );
    });
    const saved = Object.fromEntries(rig.replies('checkpoint').map(({ key, value }) => [key, value]));
    await rig.send({ saved });
    await rig.clock.advance(0);
    const expected = ['1970-01-01T00:00:00.000Z', undefined, null, { n: [1] }];
    expect([seen, calls]).toEqual([[expected, expected], 4]);
  });

  it('does not take an inherited property for a saved value', async () => {
    const result = await outcomeOf((_, task) => task.step('constructor', () => 'ran'), { saved: {} });
    expect(result.output).toBe('ran');
  });

  it('waits for the verdict on its own key', async () => {
    rig.script = (reply) => (reply.key === 'slow' ? [] : undefined);
    const done: string[] = [];
    await outcomeOf((_, task) =>
      Promise.all(['slow', 'quick'].map(async (key) => done.push(await task.step(key, () => key)))),
    );
    expect(done).toEqual(['quick']);
    rig.script = () => undefined;
    await rig.clock.advance(1000);
    expect(done).toEqual(['quick', 'slow']);
  });

  it('can be tried again after its work threw', async () => {
    const result = await outcomeOf((_, { step }) =>
      step('call', () => Promise.reject(new Error('No.'))).catch(() => step('call', () => 2)),
    );
    expect(result.output).toBe(2);
  });

  it.each([
    ['"a" is used twice', (step) => Promise.all([step('a', () => 1), step('a', () => 2)])],
    ["A step's key must be", (step) => step('k'.repeat(256), () => 1)],
    ['step("a") is a Map', (step) => step('a', () => new Map())],
  ])('fails for good when %s', async (message, use) => {
    expect(await outcomeOf((_, task) => use(task.step))).toMatchObject({
      error: { message: expect.stringContaining(message) },
      retryable: false,
    });
  });

  it('throws the reason when the checkpoint is refused', async () => {
    const error = { code: 'limit-exceeded', message: 'Too many.' };
    rig.script = (reply, verdict) => (reply.key ? [{ ...verdict, verdict: 'refused', error }] : undefined);
    expect(await outcomeOf((_, task) => task.step('a', () => 1))).toMatchObject({
      error: { code: 'limit-exceeded', message: 'The step "a" was not saved: Too many.' },
    });
  });

  it.each([
    ['canceled', () => void rig.dead.add('t1')],
    ['timeout', () => void (rig.script = silentOn('checkpoint'))],
  ])('throws %s once the attempt is over, and runs no later step', async (code, spoil) => {
    const thrown: string[] = [];
    const run = async (_, { step }) => {
      await step('first', spoil).catch((error) => thrown.push(error.code));
      await step('second', () => thrown.push('ran')).catch((error) => thrown.push(error.code));
    };
    await outcomeOf(run, { timeoutMs: 2000 });
    await rig.clock.advance(2000);
    expect(thrown).toEqual([code, code]);
  });
});

it('tells a handler its timeout, and the trace context and the stamp that came with its task', async () => {
  rig.startWorker({
    run: (_: any, { timeoutMs, traceparent, hlc }: any) => ({ timeoutMs, traceparent, hlc }),
  });
  await rig.send(
    { timeoutMs: 5000 },
    { headers: { traceparent: '00-trace-span-01', 'muster-hlc': 'stamp' } },
  );
  await rig.clock.advance(0);
  expect(rig.replies('result')[0].output).toEqual({
    timeoutMs: 5000,
    traceparent: '00-trace-span-01',
    hlc: 'stamp',
  });
});
