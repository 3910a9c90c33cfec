import type { Clock } from '#clock';
import {
  BATCH_BYTES,
  type BatchAnswer,
  isObject,
  MAX_BATCH_ITEMS,
  parseDuration,
  type RunView,
} from '#contracts';
import { badAnswer, bodyOf, errorFor } from './muster-error.js';
import { withQuery } from './paths.js';
import { type Call, linesOf, type Transport } from './transport.js';

interface Waiting {
  /** How it is sent if it stays alone. */
  call: Call;
  /** The same as an item of a batch. */
  line: string;
  resolve: (run: RunView) => void;
  reject: (error: unknown) => void;
}

interface Batch {
  wait: string | undefined;
  calls: Waiting[];
  characters: number;
}

/** A character takes up to three bytes. */
const MAX_BATCH_CHARACTERS = BATCH_BYTES / 3;
const LINES_TYPE = 'application/x-ndjson';

/** Sends the calls of one turn of the event loop together. Each is answered as soon as it would be alone. */
export class RunBatcher {
  private readonly gathering = new Map<string, Batch>();

  constructor(
    private readonly transport: Transport,
    private readonly clock: Clock,
  ) {}

  send(call: Call, line: string, wait: string | undefined): Promise<RunView> {
    // Only by closing its own connection can a call tell the coordinator that it has given up.
    if (call.signal) return this.transport.json(held(call, wait));
    return this.transport.retries.around(call, () => this.gather(call, line, wait));
  }

  flush(): void {
    for (const batch of this.gathering.values()) this.dispatch(batch);
    this.gathering.clear();
  }

  private gather(call: Call, line: string, wait: string | undefined): Promise<RunView> {
    if (this.gathering.size === 0) this.clock.defer(() => this.flush());
    const kind = `${String(call.isRepeatable)} ${wait ?? ''}`;
    let batch = this.gathering.get(kind);
    if (
      batch &&
      (batch.calls.length === MAX_BATCH_ITEMS || batch.characters + line.length > MAX_BATCH_CHARACTERS)
    ) {
      this.dispatch(batch);
      batch = undefined;
    }
    if (!batch) this.gathering.set(kind, (batch = { wait, calls: [], characters: 0 }));
    batch.characters += line.length + 1;
    const { calls } = batch;
    return new Promise((resolve, reject) => calls.push({ call, line, resolve, reject }));
  }

  private dispatch({ calls, wait }: Batch): void {
    const [first] = calls;
    if (!first) return;
    if (calls.length === 1) {
      this.transport.jsonOnce<RunView>(held(first.call, wait)).then(first.resolve, first.reject);
      return;
    }
    const call: Call = {
      method: 'POST',
      path: '/v1/runs/batch',
      headers: { 'Content-Type': LINES_TYPE },
      body: calls.map(({ line }) => line).join('\n'),
      isRepeatable: first.call.isRepeatable,
    };
    const unanswered = new Map(calls.entries());
    this.exchange(held(call, wait), unanswered).catch((error: unknown) => {
      for (const { reject } of unanswered.values()) reject(error);
    });
  }

  private async exchange(call: Call, unanswered: Map<number, Waiting>): Promise<void> {
    const { url } = this.transport;
    for await (const lines of linesOf(await this.transport.stream(call, LINES_TYPE))) {
      for (const text of lines) {
        const body = bodyOf(url, { status: 200, retryAfter: undefined, text });
        if (!isObject(body)) throw badAnswer(url, 200);
        const answer = body as unknown as BatchAnswer;
        const waiting = unanswered.get(answer.index);
        if ('run' in answer) waiting?.resolve(answer.run);
        else waiting?.reject(errorFor(url, answer.problem, answer.problem.status, answer.retryAfterMs));
        unanswered.delete(answer.index);
      }
    }
    if (unanswered.size > 0) throw badAnswer(url, 200);
  }
}

const held = (call: Call, wait: string | undefined): Call => ({
  ...call,
  path: withQuery(call.path, { wait }),
  heldMs: parseDuration(wait),
});
