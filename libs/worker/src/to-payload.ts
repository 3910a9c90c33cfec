import { types } from 'node:util';
import { type Json, messageOf, Payload, type PayloadLimits, Refusal, TaskError } from '#contracts';

/**
 * Makes a payload of a value from an agent's code. It follows JSON.stringify, except that undefined is null, and
 * that what JSON.stringify would spoil in silence, such as a Map or NaN, is refused.
 */
export function toPayload(value: unknown, place: string, limits: PayloadLimits): Payload | Refusal {
  try {
    const survey = new Survey(limits.maxPayloadDepth);
    const flaw = survey.flawIn(value);
    if (flaw) {
      const path = (place + survey.keys.reverse().join('')).slice(0, 120);
      return new Refusal('invalid-reply', `${path} is ${flaw}, which JSON cannot carry.`);
    }
    const json: unknown = survey.hasOwnForms ? JSON.parse(JSON.stringify(value)) : value;
    return Payload.check((json ?? null) as Json, place, limits);
  } catch (error) {
    return new Refusal('invalid-reply', `${place} cannot be written as JSON: ${messageOf(error)}`);
  }
}

/** As `toPayload`, for a handler's calls. No retry can mend what it throws. */
export function payloadOrThrow(value: unknown, place: string, limits: PayloadLimits): Payload {
  const payload = toPayload(value, place, limits);
  if (payload instanceof Refusal)
    throw new TaskError(payload.message, { code: payload.code, retryable: false });
  return payload;
}

class Survey {
  /** The way to the flaw, innermost key first. */
  readonly keys: string[] = [];
  /** Whether some object has its own `toJSON`, so that its members say nothing of what is sent. */
  hasOwnForms = false;
  private readonly ancestors: object[] = [];

  constructor(private readonly maxDepth: number) {}

  flawIn(value: unknown): string | undefined {
    switch (typeof value) {
      case 'number':
        return Number.isFinite(value) ? undefined : String(value);
      case 'bigint':
      case 'function':
      case 'symbol':
        return `a ${typeof value}`;
      case 'object':
        return value === null ? undefined : this.flawInObject(value);
      default:
        return undefined;
    }
  }

  private flawInObject(value: object): string | undefined {
    if ('toJSON' in value && typeof value.toJSON === 'function') {
      this.hasOwnForms ||= !types.isDate(value);
      return undefined;
    }
    // Maps, sets, promises, typed arrays and generators all carry a tag, and keep their content out of sight.
    if (Symbol.toStringTag in value) return `a ${String(value[Symbol.toStringTag])}`;
    if (this.ancestors.includes(value)) return 'a circular reference';
    if (this.ancestors.length > this.maxDepth) return undefined; // Payload.check names that limit.

    this.ancestors.push(value);
    const members: unknown[] = Array.isArray(value) ? value : Object.values(value);
    for (let index = 0; index < members.length; index++) {
      const flaw = this.flawIn(members[index]);
      if (!flaw) continue;
      this.keys.push(Array.isArray(value) ? `[${index}]` : `.${Object.keys(value)[index] ?? ''}`);
      return flaw;
    }
    this.ancestors.pop();
    return undefined;
  }
}
