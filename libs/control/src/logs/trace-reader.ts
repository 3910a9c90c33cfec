import { Payload } from '#contracts';
import { type Event, type RunEvent, Veil } from '#engine';
import type { Places } from '#insight';
import type { NamespaceStore } from '#store';
import type { KeyRing } from '../privacy/key-ring.js';
import { LogCodec } from './codec.js';
import { HASH_MISMATCH, unreadable } from './unreadable.js';

const MAX_PAGE_BYTES = 8 * 1024 * 1024;

const bytesOf = ({ data }: Event): number =>
  Object.values(data).reduce<number>((sum, value) => sum + (value instanceof Payload ? value.bytes : 0), 0);

/** Reads a run's events in order, straight from the store, and goes on where it left off. At their end it checks the chain. */
export class TraceReader {
  /** For a private run. It has heard all that has been read. */
  veil: Veil | undefined;
  private readonly codec: LogCodec;
  private unread: Event[] = [];
  private isClosed = false;
  private isAtEnd = false;

  constructor(
    private readonly store: NamespaceStore,
    private readonly run: string,
    private readonly afterSeq: number,
    keys: KeyRing,
    /** It hears every event, also those that are passed over. */
    readonly places?: Places,
  ) {
    this.codec = new LogCodec(run, keys);
  }

  get bytes(): number {
    return this.codec.bytes;
  }

  /** Whether events that are stored already are left after the last page. */
  get hasMore(): boolean {
    return this.unread.length > 0;
  }

  /** Whether the run has closed and all has been read. */
  get isDone(): boolean {
    return this.isClosed && this.isAtEnd && !this.hasMore;
  }

  /** Whether it holds what has been erased since it was read. */
  async holdsErased(): Promise<boolean> {
    return this.codec.sealing.cipher !== undefined && !(await this.store.dataKey(this.run));
  }

  /** The next events, bounded in bytes too. Undefined if there is no such run. */
  async next(limit: number): Promise<Event[] | undefined> {
    while (this.unread.length <= limit && !(this.isClosed && this.isAtEnd)) {
      const { page, events } = await this.codec.read(this.store);
      if (page.length === 0) return undefined;
      if (this.codec.length === page.length && this.codec.head !== page.head)
        throw unreadable(this.run, HASH_MISMATCH);
      for (const event of events) this.hear(event as RunEvent);
      this.isAtEnd = this.codec.length >= page.length;
      this.unread = this.unread.concat(events.filter(({ seq }) => seq > this.afterSeq));
      if (this.isAtEnd) break;
    }
    let bytes = 0;
    const end = this.unread.findIndex(
      (event, index) => index === limit || ((bytes += bytesOf(event)) > MAX_PAGE_BYTES && index > 0),
    );
    return this.unread.splice(0, end === -1 ? limit : end);
  }

  private hear(event: RunEvent): void {
    if (event.type === 'run-submitted') this.veil = Veil.over(event.data);
    if (event.type === 'run-closed') this.isClosed = true;
    this.veil?.hear(event);
    this.places?.hear(event);
  }
}
