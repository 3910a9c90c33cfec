import { hash } from 'node:crypto';
import { messageOf, Payload } from '#contracts';
import { ERASED_PAYLOAD, type Event } from '#engine';
import type { LogPage, LogSource } from '#store';
import type { KeyRing } from '../privacy/key-ring.js';
import { DecisionCodec, type StoredDecision } from './decision-codec.js';
import { deflatedPlan, inflatedPlan } from './plans.js';
import { Sealing } from './sealing.js';
import { unreadable } from './unreadable.js';

/**
 * The stored form of a log is a list of entries. The first character tells the kind:
 *
 *     p{"any":"json"}     a payload, numbered from 0
 *     zhY5BCsMw…          a run's plan, deflated and in base64, which counts among the payloads
 *     c{"any":"json"}     a payload of credentials, which must not leave Redis
 *     hKx3v…              its hash, which takes its place in the archive and in the chain
 *     d[…]                the events of one decision: see decision-codec.ts
 *     k                   the log is encrypted from here on: see sealing.ts
 *     sQ2hhbmdl…          one of the other entries, sealed
 *
 * In an event, a member `{ "$": 3 }` is payload 3. Each decision, with the payloads before it, extends a
 * hash chain, and the log's head is its length and the chain's end. It covers the stored bytes, so it
 * can be checked without any key.
 */
const PAYLOAD = 'p';
const PLAN = 'z';
const CREDENTIALS = 'c';
const WITHHELD = 'h';
const DECISION = 'd';
const KEYED = 'k';
const SEALED = 's';

/** An entry as the archive gets it, and as the chain covers it. */
export const withoutCredentials = (entry: string): string =>
  entry.startsWith(CREDENTIALS) ? WITHHELD + hash('sha256', entry, 'base64url') : entry;

/** A parser's message would quote the entry, which may hold what views mask. */
export const whyUndecodable = (error: unknown): string =>
  error instanceof SyntaxError ? 'An entry is no JSON.' : messageOf(error);

/** Reads and writes one log's entries, in order. */
export class LogCodec {
  length = 0;
  bytes = 0;
  events = 0;
  readonly sealing: Sealing;
  private chain = '';
  private unchained = '';
  private readonly decisions = new DecisionCodec();
  private readonly payloads: Payload[] = [];
  private readonly numbers = new Map<Payload, number>();

  constructor(
    private readonly log = '',
    keys?: KeyRing,
  ) {
    this.sealing = new Sealing(log, keys);
  }

  get head(): string {
    return this.length === 0 ? '' : `${this.length}:${this.chain}`;
  }

  /** The entries for the events of one decision. A payload that the log holds already is not written again. */
  encode(events: Event[]): string[] {
    const entries: string[] = [];
    if (events.length === 0) return entries;
    this.events += events.length;
    if (this.sealing.beginsWith(events)) entries.push(KEYED);
    const decision = this.decisions.pack(this.sealing.sealTexts(events), (value, field) => {
      if (!(value instanceof Payload)) return value;
      const known = this.numbers.get(value);
      if (known !== undefined) return { $: known };
      const place = this.length + entries.length;
      const kind = field === 'credentials' ? CREDENTIALS : PAYLOAD;
      entries.push(field === 'plan' ? PLAN + deflatedPlan(value) : this.sealed(kind + value.text, place));
      return { $: this.number(value) };
    });
    for (const entry of entries) this.take(entry);
    const entry = DECISION + JSON.stringify(decision);
    entries.push(this.conclude(this.sealing.isWhole ? this.sealed(entry, this.length) : entry));
    return entries;
  }

  /** The next page of the stored log, with its events. */
  async read(store: LogSource): Promise<{ page: LogPage; events: Event[] }> {
    const page = await store.read(this.log, this.length);
    if (page.entries.includes(KEYED)) await this.sealing.unlock(store);
    try {
      return { page, events: page.entries.flatMap((entry) => this.decode(entry)) };
    } catch (error) {
      throw unreadable(this.log, whyUndecodable(error));
    }
  }

  decode(entry: string): Event[] {
    const plain = entry.startsWith(SEALED) ? this.sealing.open(entry.slice(1), this.length) : entry;
    const [kind, text] = [plain?.charAt(0), plain?.slice(1) ?? ''];
    if (kind === DECISION) {
      this.conclude(entry);
      const events = this.decisions.unpack(JSON.parse(text) as StoredDecision, (value) =>
        this.resolve(value),
      );
      this.events += events.length;
      return this.sealing.openTexts(events);
    }
    this.take(entry);
    if (kind === PAYLOAD || kind === CREDENTIALS) this.number(Payload.fromText(text));
    else if (kind === PLAN) this.number(inflatedPlan(text));
    else if (kind === undefined || kind === WITHHELD) this.number(ERASED_PAYLOAD);
    else if (kind === KEYED) this.sealing.turnOn();
    else throw new Error(`Entry ${this.length} is of an unknown kind.`);
    return [];
  }

  private sealed(entry: string, place: number): string {
    const sealed = this.sealing.seal(entry, place);
    return sealed === undefined ? entry : SEALED + sealed;
  }

  private take(entry: string): void {
    this.length += 1;
    this.bytes += Buffer.byteLength(entry);
    this.unchained += `${withoutCredentials(entry)}\n`;
  }

  private conclude(entry: string): string {
    this.take(entry);
    this.chain = hash('sha256', this.chain + this.unchained, 'base64url');
    this.unchained = '';
    return entry;
  }

  private number(payload: Payload): number {
    this.numbers.set(payload, this.payloads.length);
    return this.payloads.push(payload) - 1;
  }

  private resolve(value: unknown): unknown {
    const number = (value as { $?: number } | null)?.$;
    if (number === undefined) return value;
    const payload = this.payloads[number];
    if (payload) return payload;
    throw new Error(`Entry ${this.length} points to payload ${number}, which the log doesn't have.`);
  }
}
