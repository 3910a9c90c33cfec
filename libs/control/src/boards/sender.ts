import { type Random, randomHex } from '#clock';
import { type Authority, canonicalJson, CLIENT_ADDRESS, sha256, type TraceContext } from '#contracts';

/** Who sends a message, as Muster has made sure of. */
export interface Sender {
  address: string;
  /** The same key, to the same place, sends nothing more. */
  key: string[];
  /** For a task. */
  run?: string;
  /** How many topics lie behind that run. */
  hops: number;
  /** Whether that run is private. */
  sensitive?: true | undefined;
  /** For a client that gave an idempotency key: what tells a repeat from a conflict. */
  requestHash?: string | undefined;
  actor?: string | undefined;
  authority: Authority | undefined;
  /** For the runs that a task's message starts. */
  trace?: TraceContext | undefined;
}

export interface ClientOptions {
  idempotencyKey?: string | undefined;
  actor?: string | undefined;
}

export function clientSending(
  draft: object,
  { idempotencyKey, actor }: ClientOptions,
  random: Random,
): Sender {
  return {
    address: CLIENT_ADDRESS,
    key: [idempotencyKey ?? randomHex(random, 32)],
    hops: 0,
    requestHash: idempotencyKey === undefined ? undefined : sha256(canonicalJson(draft)),
    actor,
    authority: actor === undefined ? undefined : { chain: [actor] },
  };
}
