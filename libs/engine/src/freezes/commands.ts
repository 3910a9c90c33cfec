import type { Payload } from '#contracts';
import type { Freeze } from '../policy/freezes.js';

export type FreezeCommand =
  /** To a run that has been frozen by its id. It is refused if the run has closed. */
  | { type: 'follow-freeze' }
  /** To a freeze's own log: first without its evidence, and then with it. */
  | { type: 'file-freeze'; freeze: Freeze; evidence?: Payload }
  /** To the policy, which need not remember the freeze any longer than it stands. */
  | { type: 'freeze-sealed'; id: number }
  /** To the log of the namespace's key for evidence. The first key stays. */
  | { type: 'offer-key'; privateKey: string };
