import { useEffect, useEffectEvent, useRef } from 'react';
import type { RunOutline } from '#contracts';
import { isClosedState } from '#contracts/states';
import { path, queries, send } from '../../api/index.js';

const LEAST_PAUSE_MS = 250;
const RECONNECT_MS = 3000;

const pause = (ms: number): Promise<void> => new Promise((resolve) => setTimeout(resolve, ms));

const readAgain = (id: string, cancelRefetch: boolean): Promise<void> =>
  queries.invalidateQueries(
    { predicate: ({ queryKey: [route] }) => String(route).startsWith(path`/runs/${id}`) },
    { cancelRefetch },
  );

/** Rests for as long as the reading took, so that a large, busy run leaves the coordinator time for its work. */
function pacedReader(id: string, signal: AbortSignal): () => void {
  let [isReading, isBehind] = [false, false];
  async function catchUp(): Promise<void> {
    isReading = true;
    while (isBehind && !signal.aborted) {
      isBehind = false;
      const began = performance.now();
      await readAgain(id, false);
      await pause(Math.max(LEAST_PAUSE_MS, performance.now() - began));
    }
    isReading = false;
  }
  return () => {
    isBehind = true;
    if (!isReading) void catchUp();
  };
}

async function follow(id: string, lastSeq: () => number, signal: AbortSignal): Promise<void> {
  const onEvents = pacedReader(id, signal);
  const headers = { Accept: 'text/event-stream' };
  while (!signal.aborted) {
    // Polling goes on meanwhile, and it is what reports an outage.
    await send(path`/runs/${id}/events?after=${lastSeq()}`, { headers, signal })
      .then(({ body }) => body?.pipeTo(new WritableStream({ write: onEvents })))
      .catch(() => undefined);
    await pause(RECONNECT_MS);
  }
}

/** Has all that is shown of a run read again as soon as it has events that the outline lacks. */
export function useFollowing({ run: id, state, seq }: RunOutline, erasedAt: string | undefined): void {
  const isClosed = isClosedState(state);
  const lastSeq = useEffectEvent(() => seq);
  useEffect(() => {
    if (isClosed) return undefined;
    let following: AbortController | undefined;
    // A browser has six connections for a server, which tabs in the background must not use up.
    const followIfSeen = (): void => {
      following?.abort();
      following = new AbortController();
      if (!document.hidden) void follow(id, () => lastSeq(), following.signal);
    };
    followIfSeen();
    document.addEventListener('visibilitychange', followIfSeen);
    return () => {
      following?.abort();
      document.removeEventListener('visibilitychange', followIfSeen);
    };
  }, [id, isClosed]);

  // Nothing polls a closed run's readings, so the last of them must begin after it closed or was erased.
  const ending = erasedAt ?? isClosed;
  const known = useRef(ending);
  useEffect(() => {
    if (known.current !== ending) void readAgain(id, true);
    known.current = ending;
  }, [id, ending]);
}
