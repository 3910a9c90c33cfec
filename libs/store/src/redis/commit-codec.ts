import type { Effect, GateRules, Pointer } from '#contracts';
import type { Commit, CommitResult, LogCommit, LogOutcome } from '../store.js';
import type { Notice } from './notices.js';

/** ARGV[1] is the request. */
const FIRST_TEXT_AT = 2;

/** A commit as `lua/commit.lua` takes it. Entries and summaries travel apart, and `…At` is a place in ARGV. */
interface CommitRequest extends Omit<Commit, 'logs' | 'gates' | 'notice'> {
  logs: LogRequest[];
  /** A list, as Lua's tables have no order. */
  gates: { agent: string; rules: GateRules }[];
  notice: Notice | undefined;
  awaitsReplicas: boolean;
}

interface LogRequest extends Omit<LogCommit, 'append' | 'effects' | 'dataKey'> {
  /** As JSON, or `false` to destroy it. */
  dataKey?: string | false | undefined;
  head?: string;
  replace?: boolean;
  firstAt?: number;
  lastAt?: number;
  effects: (Effect | { type: 'summarise'; summaryAt: number })[];
}

/** `ceiling` is a place in the admission's list, as cjson would round a limit. */
type OutcomeReply = Exclude<LogOutcome, { status: 'at-ceiling' }> | { status: 'at-ceiling'; ceiling: number };

type CommitReply =
  | { status: 'stale-policy' }
  | {
      status: 'done';
      /** By log, for those that have more to say than `committed`. */
      outcomes: Record<string, OutcomeReply>;
      outbox?: Pointer[];
      windows: Record<string, string>;
    };

export function encodeCommit(
  commit: Commit,
  notice: Notice | undefined,
  awaitsReplicas: boolean,
): { request: CommitRequest; texts: string[] } {
  const texts: string[] = [];
  const logs = commit.logs.map((change) => encodeLog(change, texts));
  const gates = Object.entries(commit.gates).map(([agent, rules]) => ({ agent, rules }));
  return { request: { awaitsReplicas, ...commit, logs, gates, notice }, texts };
}

function encodeLog(change: LogCommit, texts: string[]): LogRequest {
  const { log, expectedHead, append, unhalted, admission, isRepair } = change;
  const nextAt = (): number => FIRST_TEXT_AT + texts.length;
  const effects = change.effects.map((effect) => {
    if (effect.type !== 'summarise') return effect;
    const summaryAt = nextAt();
    texts.push(effect.summary);
    return { type: effect.type, summaryAt };
  });
  if (!append) return { log, expectedHead, effects, unhalted, admission, isRepair };

  const { head, replace, entries } = append;
  const firstAt = nextAt();
  for (const entry of entries) texts.push(entry);
  return {
    log,
    expectedHead,
    effects,
    unhalted,
    admission,
    isRepair,
    head,
    replace,
    dataKey: change.dataKey === null ? false : change.dataKey && JSON.stringify(change.dataKey),
    firstAt,
    lastAt: nextAt() - 1,
  };
}

export function decodeResult(json: string, commit: Commit): CommitResult {
  const reply = JSON.parse(json) as CommitReply;
  if (reply.status !== 'done') return reply;
  const special = new Map(Object.entries(reply.outcomes));
  const outcomes = commit.logs.map(({ log, admission }): LogOutcome => {
    const outcome = special.get(log) ?? { status: 'committed' };
    if (outcome.status !== 'at-ceiling') return outcome;
    const ceiling = admission?.ceilings[outcome.ceiling];
    if (!ceiling) throw new Error(`Commit ${commit.id} was sent again with other contents.`);
    return { status: 'at-ceiling', index: ceiling.index, limit: ceiling.limit };
  });
  return { status: 'done', outcomes, outbox: reply.outbox ?? [], windows: reply.windows };
}
