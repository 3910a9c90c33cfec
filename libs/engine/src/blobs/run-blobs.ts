import { hash } from 'node:crypto';
import { type Effect, Payload } from '#contracts';
import type { RunEvent } from '../kernel/events.js';
import type { Run } from '../kernel/run.js';
import { BLOB_PREFIX } from '../logs.js';
import { commanding, type Outgoing } from '../machine.js';

/** A blob's id opens its file, and so stands in payloads alone. All else knows it by this name. */
export const blobName = (id: string): string => hash('sha256', id).slice(0, 32);

/** Any event can have these: the names of the blobs that its payloads are the first to refer to. */
interface Mentions {
  blobs?: string[];
}

/** Has each of a decision's events name its new blobs, so that a run still knows them once it is erased. */
export function mentionBlobs(run: Run | undefined, events: RunEvent[]): void {
  let seen: Set<string> | undefined;
  for (const event of events) {
    for (const field in event.data) {
      const value = (event.data as Record<string, unknown>)[field];
      if (!(value instanceof Payload)) continue;
      for (const id of value.blobs) {
        const name = blobName(id);
        if (run?.blobs?.has(name) || (seen ??= new Set()).has(name)) continue;
        seen.add(name);
        ((event.data as Mentions).blobs ??= []).push(name);
      }
    }
  }
}

export function hearBlobs(run: Run, { data }: RunEvent): void {
  const { blobs } = data as Mentions;
  if (blobs) for (const name of blobs) (run.blobs ??= new Set()).add(name);
}

/** For a run that has blobs. */
export function blobEffects(held: Set<string>, { type, data }: RunEvent): Effect[] {
  const [kind, names = []] =
    type === 'run-erased' ? ['release-blob', [...held]] : ['hold-blob', (data as Mentions).blobs];
  return names.map((name) => ({ type: 'send', key: `${kind}:${name}` }));
}

/** A hold that is late must not follow the release. */
export const messageToBlob = (run: Run, name: string): Outgoing =>
  commanding(BLOB_PREFIX + name, {
    type: run.erasedAt === undefined ? 'hold-blob' : 'release-blob',
    run: run.id,
  });
