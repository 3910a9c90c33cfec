import { Readable } from 'node:stream';
import { text } from 'node:stream/consumers';
import { agents, echo, fakeFleet } from '../fleet.fixture.js';

const HOUR = 3_600_000;
const DEFINITIONS = `${agents('echo')}
kind: Workflow
name: private
subject: \${{ input.who }}
sensitive: [input.file]
steps:
  only: { script: { done: true } }
---
kind: Workflow
name: slow
ttl: 30d
steps:
  pause: { wait: { signal: go } }
`;

async function fleetWithBlobs(limits = {}) {
  const fleet = await fakeFleet(DEFINITIONS, { blobTtlMs: 20_000, retentionMs: 30_000, ...limits }, [
    Buffer.alloc(32, 1),
  ]);
  await fleet.serve({ echo });
  const { files } = (fleet.memory.coordinator as any).commons.blobs;
  const write = (...chunks: string[]) =>
    fleet.done(fleet.blobs.write(Readable.from(chunks.map((chunk) => Buffer.from(chunk)))));
  const read = async ({ $blob }: any) => text((await fleet.done(fleet.blobs.read($blob))).bytes);
  return { ...fleet, files: files as Map<string, Buffer[]>, write, read };
}

const GONE = { code: 'not-found' };

it('deletes a blob that no run refers to, and takes text that looks like a reference for text', async () => {
  const fleet = await fleetWithBlobs();
  const blob = await fleet.write('a file');
  await fleet.start({ workflow: 'slow', input: JSON.stringify(blob) });
  await fleet.clock.advance(19_000);
  expect(await fleet.read(blob)).toBe('a file');
  await fleet.clock.advance(7000);
  await expect(fleet.read(blob)).rejects.toMatchObject(GONE);
  expect([fleet.files.size, fleet.errors]).toEqual([0, []]);
});

it('keeps a blob until the last run that refers to it has gone', async () => {
  const fleet = await fleetWithBlobs();
  const blob = await fleet.write('a file');
  await fleet.finish(await fleet.start({ agent: 'echo', input: blob }));
  const slow = await fleet.start({ workflow: 'slow', input: { deep: [{ ...blob, name: 'a.txt' }] } });
  await fleet.clock.advance(HOUR / 20);
  expect(await fleet.read(blob)).toBe('a file');
  await fleet.done(fleet.runs.cancel(slow, 'Enough.'));
  await fleet.clock.advance(HOUR / 20);
  await expect(fleet.read(blob)).rejects.toMatchObject(GONE);
  expect([fleet.files.size, fleet.errors]).toEqual([0, []]);
});

it("erases a subject's file at once, unless another run has it too, and shows its id in no event", async () => {
  const fleet = await fleetWithBlobs({ blobTtlMs: HOUR, retentionMs: HOUR });
  const [own, shared] = [await fleet.write('a passport'), await fleet.write('a form')];
  const run = await fleet.start({ workflow: 'private', input: { who: 'one', file: [own, shared] } });
  await fleet.start({ workflow: 'private', input: { who: 'other', file: shared } });
  expect(JSON.stringify(await fleet.done(fleet.traces.events(run, {})))).not.toContain(own.$blob);
  expect([...fleet.files.values()].flat().join('')).not.toContain('passport');
  await fleet.clock.advance(100);
  await fleet.done(fleet.personalData.erase('one'));
  await fleet.clock.advance(100);
  await expect(fleet.read(own)).rejects.toMatchObject(GONE);
  await fleet.clock.advance(6000);
  expect([await fleet.read(shared), fleet.files.size]).toEqual(['a form', 1]);
});

it('refuses a blob past each limit, and keeps nothing of it', async () => {
  const fleet = await fleetWithBlobs({ maxBlobBytes: 4, maxBlobs: 1 });
  await expect(fleet.write('123', '45')).rejects.toMatchObject({ code: 'payload-too-large' });
  await fleet.clock.advance(6000);
  expect(await fleet.read(await fleet.write())).toBe('');
  await expect(fleet.write('1')).rejects.toMatchObject({ code: 'ceiling-reached' });
  expect(fleet.files.size).toBe(1);
});

it.each([
  ['changed', (chunks: Buffer[]) => chunks[0]!.fill(0)],
  ['cut short', (chunks: Buffer[]) => chunks.pop()],
])('never gives the whole of a file that was %s', async (_how, damage) => {
  const fleet = await fleetWithBlobs();
  const { $blob } = await fleet.write('one', 'two', 'six');
  damage([...fleet.files.values()][0]!);
  let received = 0;
  const reading = async () => {
    for await (const chunk of (await fleet.done(fleet.blobs.read($blob))).bytes) received += chunk.length;
  };
  await expect(reading()).rejects.toMatchObject({ code: 'unreadable' });
  expect(received).toBeLessThan(9);
});
