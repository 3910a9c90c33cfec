import { hash } from 'node:crypto';

/** A run's log is named by the run's id. These are the others. */
export const POLICY_LOG = 'policy';
export const INCIDENTS_LOG = 'incidents';
export const DEVIATIONS_LOG = 'deviations';
export const ACTIONS_LOG = 'actions';
export const TOKENS_LOG = 'tokens';
export const EVIDENCE_KEY_LOG = 'evidence-key';
export const FREEZE_PREFIX = 'freeze-';
export const freezeLog = (id: number): string => FREEZE_PREFIX + String(id);
export const BLOB_PREFIX = 'blob:';
export const SCHEDULE_PREFIX = 'schedule:';
export const scheduleLog = (name: string): string => SCHEDULE_PREFIX + name;
export const TOOL_USE_PREFIX = 'tool-use:';
export const toolUseLog = (agent: string): string => TOOL_USE_PREFIX + agent;
export const TRIAL_PREFIX = 'trial:';
export const trialLog = (trial: number): string => TRIAL_PREFIX + String(trial);

/** Boards: one for each mailbox, one for each agent's threads, and one for all topics. */
export const MAILBOX_PREFIX = 'mailbox:';
export const THREADS_PREFIX = 'threads:';
export const TOPICS_LOG = 'topics';
export const mailboxLog = (address: string): string => MAILBOX_PREFIX + address;
export const threadsLog = (agent: string): string => THREADS_PREFIX + agent;

export const isBoardLog = (log: string): boolean =>
  log === TOPICS_LOG || log.startsWith(MAILBOX_PREFIX) || log.startsWith(THREADS_PREFIX);

/** The same parts give the same run, so starting it twice starts it once. */
export const derivedRunId = (...parts: (string | number)[]): string =>
  hash('sha256', JSON.stringify(parts)).slice(0, 24);

/** The first digits of a run's id choose its partition. */
export const PARTITION_DIGITS = 4;

/** A child goes to its parent's partition, so that one coordinator writes both and neither misses. */
export const runIdBeside = (parent: string, id: string): string =>
  parent.slice(0, PARTITION_DIGITS) + id.slice(PARTITION_DIGITS);

/** Attempts and reviews are named for the event that opened them. */
export interface Address {
  namespace: string;
  run: string;
  seq: number;
}

export const attemptId = ({ namespace, run, seq }: Address): string => `${namespace}.${run}.${seq}`;
/** `revision` counts the corrections of a review that needs several approvals. */
export const reviewId = (run: string, seq: number, revision?: number): string =>
  revision ? `${run}-${seq}-${revision}` : `${run}-${seq}`;

export function parseAttemptId(id: string): Address | undefined {
  const [, namespace, run, seq] =
    /^([a-z0-9][a-z0-9-]{0,62})\.([0-9a-f]{24})\.([1-9]\d{0,8})$/.exec(id) ?? [];
  return namespace && run ? { namespace, run, seq: Number(seq) } : undefined;
}

export function parseReviewId(id: string): (Omit<Address, 'namespace'> & { revision?: number }) | undefined {
  const [, run, seq, revision] = /^([0-9a-f]{24})-([1-9]\d{0,8})(?:-([1-9]\d?))?$/.exec(id) ?? [];
  return run ? { run, seq: Number(seq), revision: revision ? Number(revision) : undefined } : undefined;
}

/** The sorted sets that runs keep themselves in. Those of open runs are what the ceilings count. */
export const INDEX = {
  runs: 'runs',
  inState: (state: string) => `runs:${state}`,
  closed: 'closed',
  /** Closed runs with events that the archive has not been given, and those that it can't be given. */
  unarchived: 'unarchived',
  setAside: 'unarchived:aside',
  reviews: 'reviews',
  /** Runs that came by A2A, by when their state last changed. */
  a2a: 'a2a',
  /** Runs that are frozen, or have a task that is. */
  frozen: 'frozen',
  /** The logs of freezes, by their ids, and of those that have ended, by when. */
  freezes: 'freezes',
  endedFreezes: 'freezes:ended',
  /** The logs of blobs, by when each is next checked. */
  blobs: 'blobs',
  open: 'open',
  openShadows: 'open:shadows',
  openOfWorkflow: (workflow: string) => `open:workflow:${workflow}`,
  openOfKey: (key: string) => `open:key:${key}`,
  openOfWorkflowAndKey: (workflow: string, key: string) => `open:workflow:${workflow}:key:${key}`,
} as const;
