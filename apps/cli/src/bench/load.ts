import type { Clock } from '#clock';
import { messageOf } from '#contracts';

export interface Bounds {
  /** Runs at once. */
  open: number;
  /** No run starts past this count, after this long, or once the signal has aborted. */
  runs: number;
  durationMs: number;
  signal: AbortSignal;
}

export interface Outcome {
  elapsedMs: number;
  /** Of the runs that went well, in ascending order. */
  latenciesMs: Float64Array;
  failed: number;
  firstFailure: string | undefined;
}

/**
 * Starts a run whenever one ends. `run` resolves with what went wrong, if anything did. After a failure no more
 * are started, so that a deployment in trouble isn't pressed further.
 */
export async function offerLoad(
  clock: Clock,
  { open, runs, durationMs, signal }: Bounds,
  run: (index: number) => Promise<string | undefined>,
): Promise<Outcome> {
  const latenciesMs: number[] = [];
  const failures: string[] = [];
  const beganAt = clock.now();
  let started = 0;
  const mayStart = (): boolean =>
    started < runs && failures.length === 0 && !signal.aborted && clock.now() - beganAt < durationMs;
  const keepOneOpen = async (): Promise<void> => {
    while (mayStart()) {
      const startedAt = clock.now();
      const failure = await run(started++).catch(messageOf);
      if (failure === undefined) latenciesMs.push(clock.now() - startedAt);
      else failures.push(failure);
    }
  };
  await Promise.all(Array.from({ length: open }, keepOneOpen));
  return {
    elapsedMs: clock.now() - beganAt,
    latenciesMs: Float64Array.from(latenciesMs).sort(),
    failed: failures.length,
    firstFailure: failures[0],
  };
}
