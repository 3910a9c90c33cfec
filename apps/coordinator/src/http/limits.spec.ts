import { PassThrough } from 'node:stream';
import { FakeClock } from '#clock';
import { BodyReader } from './body-reader.js';
import { KEEP_ALIVE_MS, sendEvents, STALL_LIMIT_MS } from './event-stream.js';
import { Holds } from './holds.js';

/** A response whose client reads only when the test does. */
function slowResponse(): any {
  const response = Object.assign(new PassThrough({ highWaterMark: 64, encoding: 'utf8' }), {
    req: { method: 'GET' },
    headersSent: false,
    writeHead: () => ({ flushHeaders: () => (response.headersSent = true) }),
  });
  return response;
}

describe('an event stream', () => {
  function streamOf(count: number) {
    const [clock, response] = [new FakeClock(), slowResponse()];
    const source = { taken: 0 };
    async function* batches() {
      while (source.taken < count) yield [{ seq: ++source.taken }];
    }
    const sending = sendEvents(response, batches(), clock, new Holds('stream', 1).take(response));
    return { clock, response, source, sending };
  }

  test('takes events no faster than the client reads them', async () => {
    const { clock, response, source, sending } = streamOf(100);
    await clock.advance(STALL_LIMIT_MS - 1);
    expect(source.taken).toBeLessThan(10);
    const text = (await response.toArray()).join('');
    await sending;
    expect(text.match(/^id: /gm)).toHaveLength(100);
  });

  test('drops a client that reads nothing', async () => {
    const { clock, response, sending } = streamOf(100);
    await clock.until(sending);
    expect(response.destroyed).toBe(true);
  });

  test('sends comments while nothing happens, and none after its end', async () => {
    const [clock, response] = [new FakeClock(), slowResponse()];
    async function* quiet() {
      yield [];
      await new Promise<void>((resolve) => clock.after(2.5 * KEEP_ALIVE_MS, resolve));
    }
    await clock.until(sendEvents(response, quiet(), clock, new AbortController().signal));
    await clock.advance(2 * KEEP_ALIVE_MS);
    expect((await response.toArray()).join('')).toBe(': keep-alive\n\n'.repeat(2));
  });
});

test('a hold past the limit is refused until one closes', () => {
  const holds = new Holds('wait', 1);
  const first = slowResponse();
  const signal = holds.take(first);
  expect(() => holds.take(slowResponse())).toThrow('has 1 waits open, and its limit is 1');
  first.emit('close');
  expect(signal.aborted).toBe(true);
  expect(holds.take(slowResponse()).aborted).toBe(false);
});

test('bodies that arrive together share a limit, and one that is cut short gives its share back', async () => {
  const reader = new BodyReader(1_000_000);
  function send(bytes: number) {
    const request: any = Object.assign(new PassThrough(), { headers: {} });
    const body = reader.read(request, { name: 'a payload', maxBytes: 130_000 });
    request.write(Buffer.alloc(bytes));
    return { request, body };
  }
  const [first, second, third] = [send(400_000), send(400_000), send(400_000)];
  third.request.end();
  await expect(third.body).rejects.toMatchObject({ code: 'unavailable', details: { limit: 1_000_000 } });
  first.request.destroy();
  await expect(first.body).rejects.toThrow('cut short');

  const fourth = send(400_000);
  for (const { request, body } of [fourth, second]) {
    request.end();
    expect((await body).length).toBe(400_000);
  }
});
