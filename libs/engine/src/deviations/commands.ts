import type { DeviationView } from '#contracts';

export type Correction = { correction: string; correctedAt: string } & Pick<DeviationView, 'owner'>;

export interface Rewound extends Correction {
  run: string;
}

/** Each says how things stand, so it is safe to repeat, and they may come in any order. */
export type DeviationCommand =
  | { type: 'note-deviations'; deviations: DeviationView[]; rewound?: Rewound | undefined }
  /** All the drift that an agent's instances have, as of this event of the policy. */
  | { type: 'note-instances'; agent: string; policySeq: number; deviations: DeviationView[] }
  | { type: 'resolve-deviation'; id: string; correction: string }
  | { type: 'assign-deviation'; id: string; owner: string };
