import type { Failure, Payload, Retrospective } from '#contracts';

/** What an agent puts in the trace in mid-attempt, and what it reads there. */
export interface RecordEvents {
  'note-added': { key: string; note: Payload };
  'tool-called': {
    key: string;
    tool: string;
    args?: Payload | undefined;
    result?: Payload | undefined;
    error?: Failure | undefined;
    durationMs?: number | undefined;
    poll?: true | undefined;
    /** The `seq` of this turn's call that it repeats. */
    repeats?: number | undefined;
    isOutOfBrief?: true | undefined;
  } & Pick<Retrospective, 'budget' | 'budgetUsed'>;
  /** `found` has pointers and no values, so that no run holds a copy of another's. */
  'trace-read': { key: string; op: string; args: Payload; found: string[] };
}

export type RecordCommand =
  | ({ type: 'trace-read'; attempt: number } & RecordEvents['trace-read'])
  /** From a run to its agent's sums. `id` names the attempt. */
  | { type: 'retrospective'; id: string; retrospective: Retrospective };
