import type { ServerResponse } from 'node:http';
import type { Clock } from '#clock';
import { drained } from './event-stream.js';

const HEADERS = {
  'content-type': 'application/x-ndjson; charset=utf-8',
  'cache-control': 'no-store',
  'x-accel-buffering': 'no',
};

/** Lines that are ready together share a write, up to about this length. */
const CHUNK_CHARACTERS = 256 * 1024;

/** Answers with so many lines of JSON, each as soon as it is given, and no faster than the client reads. */
export class LineStream {
  private readonly ready: object[] = [];
  private onReady: (() => void) | undefined;

  constructor(
    private readonly response: ServerResponse,
    private readonly clock: Clock,
  ) {}

  add(line: object): void {
    if (this.ready.push(line) === 1 && this.onReady) this.clock.defer(this.onReady);
  }

  /** Resolves once that many have been added and written. */
  async send(count: number): Promise<void> {
    const { ready, response, clock } = this;
    response.writeHead(200, HEADERS);
    for (let left = count; left > 0;) {
      if (ready.length === 0) await new Promise<void>((resolve) => (this.onReady = resolve));
      this.onReady = undefined;
      let text = '';
      for (; ready.length > 0 && text.length < CHUNK_CHARACTERS; left--)
        text += `${JSON.stringify(ready.shift())}\n`;
      if (!response.destroyed && !response.write(text)) await drained(response, clock);
    }
    response.end();
  }
}
