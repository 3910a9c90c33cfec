import { backoffMs, type Clock, type Random, sleep } from '#clock';
import { MusterError } from './muster-error.js';
import type { Call } from './transport.js';

const FIRST_PAUSE_MS = 250;
const LONGEST_PAUSE_MS = 5000;

/** With these, no byte of the request has left. */
const NEVER_SENT = ['ECONNREFUSED', 'EAI_AGAIN'];

/** Tries a call again through an outage, but only if it can't then act twice. */
export class Retries {
  private isClosed = false;

  constructor(
    readonly max: number,
    private readonly clock: Clock,
    private readonly random: Random,
  ) {}

  async around<Value>(call: Call, attempt: () => Promise<Value>): Promise<Value> {
    for (let failures = 1; ; failures++) {
      try {
        return await attempt();
      } catch (error) {
        if (failures > this.max || !this.allows(call, error)) throw error;
        const pauseMs = backoffMs(this.random, failures, FIRST_PAUSE_MS, LONGEST_PAUSE_MS);
        const askedMs = Math.min(error.details.retryAfterMs ?? 0, LONGEST_PAUSE_MS);
        await sleep(this.clock, Math.max(pauseMs, askedMs), call.signal);
        call.signal?.throwIfAborted();
        if (this.isClosed) throw error;
      }
    }
  }

  close(): void {
    this.isClosed = true;
  }

  private allows({ method, isRepeatable }: Call, error: unknown): error is MusterError {
    if (this.isClosed || !(error instanceof MusterError) || !error.isOutage) return false;
    const { code = '' } = (error.cause ?? {}) as NodeJS.ErrnoException;
    return method === 'GET' || isRepeatable === true || NEVER_SENT.includes(code);
  }
}
