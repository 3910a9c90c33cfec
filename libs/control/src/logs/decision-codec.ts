import { formatStamp, stampCounter, stampMs, stampNode } from '#clock';
import type { Event } from '#engine';
import { type Layout, layoutOf } from './layouts.js';

/**
 * `values` are those of the layout's fields, with null for one that is absent. After them comes an object
 * of all other fields, if there are any. `sinceCause` is the event's `seq` less that of its cause.
 */
type StoredEvent = [code: Layout['code'], node: string, sinceCause: number, ...values: unknown[]];

/** The first event's `seq` and stamp, from which the others count on. */
export type StoredDecision = [
  seq: number,
  /** The stamp's time, less that of the decision before. */
  elapsedMs: number,
  counter: number,
  /** The stamp's node, or `SAME` as in the decision before. */
  writer: string | typeof SAME,
  /** The stamp's time, less `at`. */
  aheadMs: number,
  actor: string | null,
  ...events: StoredEvent[],
];

type Data = Record<string, unknown>;

/** Turns a value of an event into what is stored for it, or back. */
type Convert = (value: unknown, field: string) => unknown;

const SAME = 0;
const DIGEST = /^sha256:[\da-f]{64}$/;
const DIGEST_PREFIX = 'sha256:';

/** Stores one log's decisions in few bytes, by leaving out what follows from the earlier ones. Nothing is lost. */
export class DecisionCodec {
  private ms = 0;
  private writer = '';
  /** By node: a hash that has been stored once. A receipt's second half is then stored as `SAME`, if it is. */
  private readonly hashes = new Map<string, string>();

  /** There must be at least one event. */
  pack(events: Event[], convert: Convert): StoredDecision {
    const [{ seq, hlc, at, actor = null }] = events as [Event];
    const [ms, writer] = [stampMs(hlc), stampNode(hlc)];
    const shown = writer === this.writer ? SAME : writer;
    const stored: StoredDecision = [seq, ms - this.ms, stampCounter(hlc), shown, ms - at, actor];
    this.ms = ms;
    this.writer = writer;
    for (const event of events) stored.push(this.packEvent(event, convert));
    return stored;
  }

  unpack(stored: StoredDecision, convert: Convert): Event[] {
    const [first, elapsedMs, counter, writer, aheadMs, actor, ...events] = stored;
    this.ms += elapsedMs;
    if (writer !== SAME) this.writer = writer;
    return events.map(([code, node, sinceCause, ...values], index) => {
      const { type, fields } = layoutOf(code);
      const seq = first + index;
      return {
        type,
        data: this.unpackData(node, fields, values, convert),
        seq,
        hlc: formatStamp(this.ms, counter + index, this.writer),
        at: this.ms - aheadMs,
        node,
        cause: seq - sinceCause,
        actor: actor ?? undefined,
      };
    });
  }

  private packEvent({ type, node, seq, cause, data }: Event, convert: Convert): StoredEvent {
    const { code, fields } = layoutOf(type);
    const stored: StoredEvent = [code, node, seq - cause];
    const head = stored.length;
    const put = (place: number, value: unknown): void => {
      while (stored.length < head + place) stored.push(null);
      stored[head + place] = value;
    };
    let others: Data | undefined;
    for (const field in data) {
      const value = (data as Data)[field];
      if (value === undefined) continue;
      const place = value === null ? -1 : fields.indexOf(field);
      if (place >= 0 && field !== 'hash') put(place, convert(value, field));
      else if (place >= 0 && typeof value === 'string' && DIGEST.test(value))
        put(place, this.packHash(node, value));
      else (others ??= {})[field] = convert(value, field);
    }
    if (others) put(fields.length, others);
    return stored;
  }

  private unpackData(node: string, fields: Layout['fields'], values: unknown[], convert: Convert): Data {
    const data: Data = {};
    fields.forEach((field, place) => {
      const value = values[place] ?? null;
      if (value !== null)
        data[field] = field === 'hash' ? this.unpackHash(node, value) : convert(value, field);
    });
    const others = values[fields.length] as Data | undefined;
    for (const field in others) data[field] = convert(others[field], field);
    return data;
  }

  private packHash(node: string, hash: string): string | typeof SAME {
    if (this.hashes.get(node) === hash) {
      this.hashes.delete(node);
      return SAME;
    }
    this.hashes.set(node, hash);
    return Buffer.from(hash.slice(DIGEST_PREFIX.length), 'hex').toString('base64url');
  }

  private unpackHash(node: string, stored: unknown): string | undefined {
    if (typeof stored !== 'string') {
      const hash = this.hashes.get(node);
      this.hashes.delete(node);
      return hash;
    }
    const hash = DIGEST_PREFIX + Buffer.from(stored, 'base64url').toString('hex');
    this.hashes.set(node, hash);
    return hash;
  }
}
