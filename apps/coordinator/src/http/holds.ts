import type { ServerResponse } from 'node:http';
import { Refusal } from '#contracts';

export const MAX_OPEN_WAITS = 20_000;
export const MAX_OPEN_STREAMS = 1000;
export const MAX_OPEN_TRANSFERS = 64;

export const stopping = (): Refusal => new Refusal('unavailable', 'The coordinator is stopping.');

/** Answers of one kind that are held open: waits, streams, or transfers of blobs. */
export class Holds {
  private readonly open = new Map<ServerResponse, { controller: AbortController; places: number }>();
  private places = 0;
  private hasEnded = false;

  constructor(
    readonly kind: 'wait' | 'stream' | 'transfer',
    private readonly limit: number,
  ) {}

  get count(): number {
    return this.places;
  }

  /** Takes places until the response closes. The signal aborts if the client leaves or the service stops. */
  take(response: ServerResponse, places = 1): AbortSignal {
    const { kind, limit } = this;
    if (this.hasEnded || response.destroyed) return AbortSignal.abort();
    if (this.places + places > limit) {
      throw new Refusal(
        'unavailable',
        `The coordinator has ${this.places} ${kind}s open, and its limit is ${limit}.`,
        {
          limit,
        },
      );
    }
    const controller = new AbortController();
    this.open.set(response, { controller, places });
    this.places += places;
    response.once('close', () => {
      this.free(response, places);
      this.open.delete(response);
      if (!response.writableEnded) controller.abort();
    });
    return controller.signal;
  }

  /** Gives up to so many of a response's places back. */
  free(response: ServerResponse, places: number): void {
    const hold = this.open.get(response);
    if (!hold) return;
    const freed = Math.min(places, hold.places);
    hold.places -= freed;
    this.places -= freed;
  }

  endAll(): void {
    this.hasEnded = true;
    for (const { controller } of this.open.values()) controller.abort();
  }
}
