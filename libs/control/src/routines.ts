import { setMaxListeners } from 'node:events';
import { type Clock, sleep } from '#clock';
import { type Logger, messageOf, Refusal } from '#contracts';

export const isUnavailable = (error: unknown): boolean =>
  error instanceof Refusal && error.code === 'unavailable';

export const isArchiveDown = (error: unknown): boolean =>
  error instanceof Refusal && error.code === 'archive-unavailable';

/** Logs what went wrong in the background. An outage is told once by the store, the archive or the bus, not by all their callers. */
export function logFailure(logger: Logger, error: unknown, message: string): void {
  if (isUnavailable(error) || isArchiveDown(error)) logger.debug({ reason: messageOf(error) }, message);
  else logger.error({ err: error }, message);
}

/** The background loops of one service. */
export class Routines {
  private readonly stopping = new AbortController();
  private readonly loops: Promise<void>[] = [];

  constructor(
    private readonly clock: Clock,
    private readonly logger: Logger,
  ) {
    // Each loop listens while it pauses, and Node warns past ten.
    setMaxListeners(0, this.stopping.signal);
  }

  /** Runs now, and again after each pause. A failure is logged and doesn't end the loop. */
  repeat(name: string, pauseMs: number, runOnce: () => Promise<unknown>): void {
    this.loops.push(this.loop(name, pauseMs, () => runOnce().then(() => false)));
  }

  /** Runs now, and again after each failure. */
  insist(name: string, pauseMs: number, runOnce: () => Promise<unknown>): void {
    this.loops.push(this.loop(name, pauseMs, () => runOnce().then(() => true)));
  }

  async stop(): Promise<void> {
    this.stopping.abort();
    await Promise.all(this.loops);
  }

  private async loop(name: string, pauseMs: number, isDone: () => Promise<boolean>): Promise<void> {
    const { signal } = this.stopping;
    while (!signal.aborted) {
      try {
        if (await isDone()) return;
      } catch (error) {
        logFailure(this.logger, error, `The ${name} routine failed.`);
      }
      await sleep(this.clock, pauseMs, signal);
    }
  }
}
