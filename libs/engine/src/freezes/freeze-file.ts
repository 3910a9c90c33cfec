import { type EvidenceSummary, formatTime, type Payload } from '#contracts';
import type { Event, FactsOf } from '../machine.js';
import { type Freeze, freezeView } from '../policy/freezes.js';

/** One freeze's own log: its evidence, its reminders, and the question that its expiry raises. It outlives the freeze. */
export interface FreezeFile {
  readonly seq: number;
  readonly freeze?: Freeze | undefined;
  readonly evidence?: Payload | undefined;
  readonly sealedAtMs?: number | undefined;
  readonly endedAtMs?: number | undefined;
  readonly remindedAtMs?: number | undefined;
  /** The run that is asking a person whether to resume. */
  readonly question?: string | undefined;
  readonly askAtMs?: number | undefined;
}

export type FreezeFact = FactsOf<{
  'freeze-filed': { freeze: Freeze };
  'evidence-sealed': { evidence: Payload };
  'freeze-reminded': { webhooks: string[] | undefined };
  'freeze-escalated': { run: string };
  /** With `askAtMs`, the person refused or never answered. */
  'escalation-closed': { run: string; askAtMs: number | undefined };
  'freeze-ended': Record<string, never>;
  'freeze-restated': Omit<FreezeFile, 'seq'>;
}>;

export function evolveFile(file: FreezeFile, event: Event<FreezeFact>): FreezeFile {
  return { ...file, ...changesBy(event), seq: event.seq };
}

function changesBy({ type, data, at }: Event<FreezeFact>): Partial<FreezeFile> {
  switch (type) {
    case 'freeze-filed': {
      const { freeze } = data;
      // A run sees to its own expiry, by failing.
      return { freeze, askAtMs: freeze.scope === 'run' ? undefined : freeze.expiresAtMs };
    }
    case 'evidence-sealed':
      return { evidence: data.evidence, sealedAtMs: at };
    case 'freeze-reminded':
      return { remindedAtMs: at };
    case 'freeze-escalated':
      return { question: data.run, askAtMs: undefined };
    case 'escalation-closed':
      return { question: undefined, askAtMs: data.askAtMs };
    case 'freeze-ended':
      return { endedAtMs: at, askAtMs: undefined };
    case 'freeze-restated':
      return data;
  }
}

export const evidenceSummary = (freeze: Freeze, { sealedAtMs, endedAtMs }: FreezeFile): EvidenceSummary => ({
  ...freezeView(freeze),
  sealedAt: sealedAtMs === undefined ? undefined : formatTime(sealedAtMs),
  endedAt: endedAtMs === undefined ? undefined : formatTime(endedAtMs),
});
