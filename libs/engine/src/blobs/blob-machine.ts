import { type Effect, Refusal } from '#contracts';
import type { Command } from '../commands.js';
import { INDEX } from '../logs.js';
import {
  type Context,
  type Decision,
  type FactsOf,
  type Machine,
  misdirected,
  refused,
  stamped,
} from '../machine.js';
import { namespaceLimits } from '../policy/policy.js';

/** The longest that a blob outlives its last run. */
const CHECK_EVERY_MS = 6 * 3_600_000;

export interface BlobRecord {
  log: string;
  seq: number;
  /** Until then it is kept even if no run holds it. */
  keptUntilMs: number;
  /** Undefined until the upload is complete. */
  content: { sha256: string; size: number } | undefined;
  /** Runs that refer to it, oldest first. */
  holders: Set<string>;
  isDiscarded: boolean;
}

export type BlobFact = FactsOf<{
  'blob-begun': { keptUntilMs: number; holders: string[]; content?: BlobRecord['content'] };
  'blob-stored': { sha256: string; size: number };
  'blob-held': { run: string };
  'blob-released': { runs: string[] };
  'blob-discarded': object;
}>;

const DISCARDED: BlobFact = { type: 'blob-discarded', data: {} };

export const noSuchBlob = (): Refusal =>
  new Refusal('not-found', 'There is no such blob in this namespace. It may have expired, or been erased.');

/** When the coordinators next look at it. One that is discarded is due at once, for its bytes to be deleted. */
const checkingAt = ({ log }: BlobRecord, atMs: number): Effect => ({
  type: 'index',
  index: INDEX.blobs,
  member: log,
  score: atMs,
});

/** Keeps a blob for as long as any run that refers to it is kept. */
export const blobMachine: Machine<BlobRecord, BlobFact> = {
  empty: (log) => ({
    log,
    seq: 0,
    keptUntilMs: 0,
    content: undefined,
    holders: new Set(),
    isDiscarded: false,
  }),
  decide,

  evolve(blob, { type, data, seq }) {
    blob.seq = seq;
    if (type === 'blob-begun') return { ...blob, ...data, holders: new Set(data.holders) };
    if (type === 'blob-stored') blob.content = data;
    else if (type === 'blob-held') blob.holders.add(data.run);
    else if (type === 'blob-released') for (const run of data.runs) blob.holders.delete(run);
    else blob.isDiscarded = true;
    return blob;
  },

  effects: (blob, { type, at }) => (type === 'blob-discarded' ? [checkingAt(blob, at)] : []),
  render: () => undefined,

  snapshot: ({ isDiscarded, keptUntilMs, holders, content }) =>
    isDiscarded ? DISCARDED : { type: 'blob-begun', data: { keptUntilMs, holders: [...holders], content } },
};

function decide(blob: BlobRecord, command: Command, context: Context): Decision<BlobFact> {
  const recording = (...facts: BlobFact[]): Decision<BlobFact> => ({
    events: stamped(facts, blob.seq, context),
  });
  if (command.type === 'begin-blob') return blob.seq > 0 ? recording() : begin(blob, command.run, context);
  // A payload may refer to a blob that never was. Only who tries to read it is told.
  if (blob.seq === 0 || blob.isDiscarded)
    return command.type === 'finish-blob' ? refused(noSuchBlob()) : recording();
  switch (command.type) {
    case 'finish-blob':
      return blob.content
        ? recording()
        : recording({ type: 'blob-stored', data: { sha256: command.sha256, size: command.size } });
    case 'abandon-blob':
      return recording(DISCARDED);
    case 'hold-blob':
      return blob.holders.has(command.run)
        ? recording()
        : recording({ type: 'blob-held', data: { run: command.run } });
    case 'release-blob': {
      const isHeld = blob.holders.has(command.run);
      if (blob.holders.size === Number(isHeld)) return recording(DISCARDED);
      return isHeld ? recording({ type: 'blob-released', data: { runs: [command.run] } }) : recording();
    }
    case 'check-blob': {
      const runs = command.gone.filter((run) => blob.holders.has(run));
      if (runs.length === blob.holders.size && context.now >= blob.keptUntilMs) return recording(DISCARDED);
      const decision = runs.length > 0 ? recording({ type: 'blob-released', data: { runs } }) : recording();
      const { retentionMs } = namespaceLimits(context.policy, context.limits);
      // More of its holders may be gone than one check looks at.
      const pauseMs = runs.length > 0 ? 0 : Math.min(CHECK_EVERY_MS, retentionMs);
      return { ...decision, effects: [checkingAt(blob, Math.max(blob.keptUntilMs, context.now + pauseMs))] };
    }
    default:
      return misdirected(command, 'a blob');
  }
}

function begin(blob: BlobRecord, run: string | undefined, context: Context): Decision<BlobFact> {
  const { now, limits } = context;
  const data = { keptUntilMs: now + limits.blobTtlMs, holders: run ? [run] : [] };
  return {
    events: stamped([{ type: 'blob-begun', data }], 0, context),
    effects: [checkingAt(blob, data.keptUntilMs)],
  };
}
