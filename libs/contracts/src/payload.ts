import { blobsIn } from './blob.js';
import { Refusal } from './errors.js';
import type { Json } from './json.js';
import type { Limits } from './limits.js';
import { quoted } from './names.js';

export type PayloadLimits = Pick<Limits, 'maxPayloadBytes' | 'maxPayloadDepth'>;

/** From here on JSON is written with an exponent, and nobody takes the number for an exact integer. */
const EXPONENT_FROM = 1e21;

/** A user's or an agent's JSON value. It is serialised at most once and parsed at most once. */
export class Payload {
  private knownBytes?: number;
  private knownBlobs?: readonly string[];

  private constructor(
    private knownValue: Json | undefined,
    private knownText: string | undefined,
  ) {}

  /** For values that Muster made itself. */
  static of(value: Json): Payload {
    return new Payload(value, undefined);
  }

  /** For text that Muster stored itself. */
  static fromText(text: string): Payload {
    return new Payload(undefined, text);
  }

  /** For values from outside. `place` names the value in the refusal, such as `input`. */
  static check(value: Json, place: string, limits: PayloadLimits): Payload | Refusal {
    const flaw = findFlaw(value, limits.maxPayloadDepth);
    if (flaw) return refuse(flaw, place, limits);
    const payload = Payload.of(value);
    if (payload.bytes <= limits.maxPayloadBytes) return payload;
    const message = `${place} is ${payload.bytes} bytes, over the limit of ${limits.maxPayloadBytes} bytes.`;
    return new Refusal('payload-too-large', message, { limit: limits.maxPayloadBytes });
  }

  /** As `check`, and throws the refusal. */
  static checked(value: Json, place: string, limits: PayloadLimits): Payload {
    const payload = Payload.check(value, place, limits);
    if (payload instanceof Refusal) throw payload;
    return payload;
  }

  get value(): Json {
    if (this.knownValue === undefined) this.knownValue = JSON.parse(this.text) as Json;
    return this.knownValue;
  }

  get text(): string {
    return (this.knownText ??= JSON.stringify(this.knownValue));
  }

  get bytes(): number {
    return (this.knownBytes ??= Buffer.byteLength(this.text));
  }

  /** The ids of the blobs that it refers to. */
  get blobs(): readonly string[] {
    return (this.knownBlobs ??= blobsIn(this.text));
  }

  /** Whether this very object is the payload's value, without parsing it to find out. */
  holds(value: Json): boolean {
    return this.knownValue === value;
  }

  toJSON(): Json {
    return this.value;
  }
}

interface Flaw {
  code: 'payload-too-deep' | 'unsafe-number';
  /** Innermost key first. */
  keys: string[];
}

function findFlaw(value: Json | undefined, depthLeft: number): Flaw | undefined {
  if (typeof value === 'number') return isExact(value) ? undefined : { code: 'unsafe-number', keys: [] };
  if (typeof value !== 'object' || value === null) return undefined;
  if (depthLeft === 0) return { code: 'payload-too-deep', keys: [] };
  const members = Array.isArray(value) ? value : Object.values(value);
  for (let index = 0; index < members.length; index++) {
    const flaw = findFlaw(members[index], depthLeft - 1);
    if (!flaw) continue;
    flaw.keys.push(Array.isArray(value) ? `[${index}]` : stepTo(Object.keys(value)[index] ?? ''));
    return flaw;
  }
  return undefined;
}

const stepTo = (key: string): string => (/^[\w$-]+$/.test(key) ? `.${key}` : `[${quoted(key)}]`);

function isExact(number: number): boolean {
  const size = Math.abs(number);
  return size <= Number.MAX_SAFE_INTEGER || (size >= EXPONENT_FROM && size !== Infinity);
}

function refuse({ code, keys }: Flaw, place: string, { maxPayloadDepth }: PayloadLimits): Refusal {
  const whole = place + keys.reverse().join('');
  const path = whole.length > 120 ? `${whole.slice(0, 120)}…` : whole;
  const message =
    code === 'unsafe-number'
      ? `${path} is a number beyond 2^53, which JSON cannot carry exactly. Send it as a string.`
      : `${place} is nested deeper than the limit of ${maxPayloadDepth} levels, at ${path}.`;
  return new Refusal(code, message, { errors: [{ path, message }] });
}
