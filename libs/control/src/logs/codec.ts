import { hash } from 'node:crypto';
import { Payload } from '#contracts';
import type { Event } from '#engine';
import { DecisionCodec, type StoredDecision } from './decision-codec.js';
import { deflatedPlan, inflatedPlan } from './plans.js';

/**
 * The stored form of a log is a list of entries. The first character tells the kind:
 *
 *     p{"any":"json"}     a payload, numbered from 0
 *     zhY5BCsMw…          a run's plan, deflated and in base64, which counts among the payloads
 *     d[…]                the events of one decision: see decision-codec.ts
 *
 * In an event, a member `{ "$": 3 }` is payload 3. Each decision, with the payloads before it, extends a
 * hash chain, and the log's head is its length and the chain's end.
 */
const PAYLOAD = 'p';
const PLAN = 'z';
const DECISION = 'd';

/** Reads and writes one log's entries, in order. */
export class LogCodec {
  length = 0;
  bytes = 0;
  events = 0;
  private chain = '';
  private unchained = '';
  private readonly decisions = new DecisionCodec();
  private readonly payloads: Payload[] = [];
  private readonly numbers = new Map<Payload, number>();

  get head(): string {
    return this.length === 0 ? '' : `${this.length}:${this.chain}`;
  }

  /** The entries for the events of one decision. A payload that the log holds already is not written again. */
  encode(events: Event[]): string[] {
    const entries: string[] = [];
    if (events.length === 0) return entries;
    this.events += events.length;
    const decision = this.decisions.pack(events, (value, field) => {
      if (!(value instanceof Payload)) return value;
      const known = this.numbers.get(value);
      if (known !== undefined) return { $: known };
      entries.push(field === 'plan' ? PLAN + deflatedPlan(value) : PAYLOAD + value.text);
      return { $: this.number(value) };
    });
    for (const entry of entries) this.take(entry);
    entries.push(this.conclude(DECISION + JSON.stringify(decision)));
    return entries;
  }

  decode(entry: string): Event[] {
    const [kind, text] = [entry.charAt(0), entry.slice(1)];
    if (kind === DECISION) {
      this.conclude(entry);
      const events = this.decisions.unpack(JSON.parse(text) as StoredDecision, (value) =>
        this.resolve(value),
      );
      this.events += events.length;
      return events;
    }
    this.take(entry);
    if (kind !== PAYLOAD && kind !== PLAN) throw new Error(`Entry ${this.length} is of an unknown kind.`);
    this.number(kind === PLAN ? inflatedPlan(text) : Payload.fromText(text));
    return [];
  }

  private take(entry: string): void {
    this.length += 1;
    this.bytes += Buffer.byteLength(entry);
    this.unchained += `${entry}\n`;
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
