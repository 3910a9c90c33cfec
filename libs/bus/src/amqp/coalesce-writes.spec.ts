import { Writable } from 'node:stream';
import { finished } from 'node:stream/promises';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { coalesceWrites } from './coalesce-writes.js';

test("one tick's writes leave together and in order, and an end loses none", async () => {
  const calls: string[] = [];
  const socket = new Writable({
    writev(chunks, done) {
      calls.push(chunks.map(({ chunk }) => String(chunk)).join(''));
      done();
    },
  });
  coalesceWrites(socket);
  for (const text of 'abc') socket.write(Buffer.from(text));
  await nextTurn();
  for (const text of 'de') socket.write(Buffer.from(text));
  await finished(socket.end());
  expect(calls).toEqual(['abc', 'de']);
});
