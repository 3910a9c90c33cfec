import type { Bus } from '#bus';
import type { Clock, HybridClock } from '#clock';
import { HEADERS, type Logger, MAX_REPLIES_PER_MESSAGE, messageOf, type Reply } from '#contracts';

/** Where each type of reply carries the agent's own JSON. */
const PAYLOAD_FIELDS = {
  result: 'output',
  checkpoint: 'value',
  progress: 'data',
  handoff: 'input',
  suspend: 'requests',
  call: 'args',
} as const;
type Carrier = keyof typeof PAYLOAD_FIELDS;

type WithoutPayload<Each> = Each extends unknown ? Omit<Each, (typeof PAYLOAD_FIELDS)[Carrier]> : never;
export type Envelope = WithoutPayload<Reply>;

/** JSON that is serialised and measured, and so ready to be sent any number of times. */
export interface JsonText {
  text: string;
  bytes: number;
}

interface Batch {
  route: string;
  texts: string[];
  bytes: number;
  published: Promise<boolean>;
  settle: (isStored: boolean) => void;
}

/** A larger reply travels alone. */
const MAX_BATCH_BYTES = 1024 * 1024;

/** Splices in the payload's text, so that it is not serialised a second time. */
export function encodeReply(envelope: Envelope, payload?: JsonText): JsonText {
  const head = JSON.stringify(envelope);
  if (!payload) return { text: head, bytes: Buffer.byteLength(head) };
  const field = PAYLOAD_FIELDS[envelope.type as Carrier];
  const opening = `${head.slice(0, -1)},"${field}":`;
  return { text: `${opening}${payload.text}}`, bytes: Buffer.byteLength(opening) + payload.bytes + 1 };
}

/** Sends the replies of one turn of the event loop as one message for each route, in order. */
export class ReplyBatcher {
  private readonly maxBytes: number;
  private readonly batchByRoute = new Map<string, Batch>();
  private isFailing = false;

  constructor(
    private readonly bus: Bus,
    private readonly clock: Clock,
    private readonly hlc: HybridClock,
    private readonly logger: Logger,
    maxPayloadBytes: number,
  ) {
    this.maxBytes = Math.min(MAX_BATCH_BYTES, maxPayloadBytes);
  }

  /** Resolves with whether the broker has the reply on disk. Never rejects. */
  send(route: string, { text, bytes }: JsonText): Promise<boolean> {
    if (this.batchByRoute.size === 0) this.clock.defer(() => this.flush());
    let batch = this.batchByRoute.get(route);
    if (batch && (batch.texts.length === MAX_REPLIES_PER_MESSAGE || batch.bytes + bytes > this.maxBytes)) {
      void this.publish(batch);
      batch = undefined;
    }
    if (!batch) this.batchByRoute.set(route, (batch = emptyBatch(route)));
    batch.texts.push(text);
    batch.bytes += bytes + 1;
    return batch.published;
  }

  private flush(): void {
    const batches = [...this.batchByRoute.values()];
    this.batchByRoute.clear();
    for (const batch of batches) void this.publish(batch);
  }

  private async publish({ route, texts, settle }: Batch): Promise<void> {
    try {
      const body = Buffer.from(`[${texts.join(',')}]`);
      await this.bus.publishReplies(route, { body, headers: { [HEADERS.hlc]: this.hlc.tick() } });
      this.isFailing = false;
      settle(true);
    } catch (error) {
      // The bus reports its own outages, and one line is enough for any other.
      if (!this.isFailing && this.bus.health().ok) {
        this.logger.warn({ route, reason: messageOf(error) }, 'Could not send replies');
      }
      this.isFailing = true;
      settle(false);
    }
  }
}

function emptyBatch(route: string): Batch {
  let settle!: Batch['settle'];
  const published = new Promise<boolean>((resolve) => (settle = resolve));
  return { route, texts: [], bytes: 0, published, settle };
}
