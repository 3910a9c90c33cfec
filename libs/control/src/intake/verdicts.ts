import {
  type Failure,
  type Hello,
  type InvalidReply,
  type Json,
  Refusal,
  type TaskReply,
  type Verdict,
} from '#contracts';
import type { Summons } from '../operations/worlds.js';

export type Item = TaskReply | Hello | InvalidReply;

/** What became of one reply. */
export interface Handled {
  error?: Failure | undefined;
  /** Of a refused suspend: the request at fault. */
  key?: string | undefined;
  result?: Json;
  summons?: Summons | undefined;
}

export const refusedBy = (refusal: Refusal | undefined): Handled => ({
  error: refusal?.failure,
  key: refusal?.details.key,
});

/** A heartbeat or progress that is refused for one of these has nothing left to keep alive. */
const STOPPING_CODES = new Set(['unknown-attempt', 'stale-attempt', 'interrupted']);

export function verdictOn(item: Item, { error, key, result, summons }: Handled): Verdict {
  const plain = error ? 'refused' : 'accepted';
  switch (item.type) {
    case 'hello':
      return {
        id: item.instance,
        type: item.type,
        verdict: plain,
        error,
        ...(summons && { key: item.agent, ...summons }),
      };
    case 'invalid':
      return {
        id: item.id ?? '',
        type: item.claimedType ?? '',
        nonce: item.nonce,
        key: item.key,
        verdict: 'refused',
        error,
      };
    case 'ack':
      return { id: item.id, type: item.type, nonce: item.nonce, verdict: error ? 'stop' : 'go', error };
    case 'heartbeat':
    case 'progress':
      return {
        id: item.id,
        type: item.type,
        verdict: error && STOPPING_CODES.has(error.code) ? 'stop' : plain,
        error,
      };
    case 'checkpoint':
    case 'call':
      return { id: item.id, type: item.type, key: item.key, verdict: plain, result, error };
    case 'handoff':
    case 'suspend':
      return { id: item.id, type: item.type, nonce: item.nonce, key, verdict: plain, error };
    default:
      return { id: item.id, type: item.type, verdict: plain, error };
  }
}
