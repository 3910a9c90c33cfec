const KiB = 1024;
const MiB = 1024 * KiB;
const SECOND = 1000;
const HOUR = 3600 * SECOND;

// Each limit's comment is its row in docs/settings.md, which `npm run generate` writes.

const BOUNDS = {
  /** One input or output. A join can be three times this. */
  maxPayloadBytes: 4 * MiB,
  /** A payload's nesting. */
  maxPayloadDepth: 128,
  /** One blob. */
  maxBlobBytes: 1024 * MiB,
  /** Blobs in one namespace. */
  maxBlobs: 100_000,
  /** How long a blob waits for a run to refer to it. */
  blobTtlMs: 24 * HOUR,
  /** One request to apply definitions. */
  maxDefinitionBytes: 1 * MiB,
  /** Definitions of all kinds in a namespace. */
  maxDefinitions: 10_000,
  /** Steps in a workflow. */
  maxWorkflowSteps: 1000,
  /** How deep child runs may nest. */
  maxRunDepth: 8,
  /** Tasks in a run. */
  maxRunTasks: 10_000,
  /** A run's events and payloads together. */
  maxTraceBytes: 64 * MiB,
  /** Checkpoints of one task. */
  maxTaskCheckpoints: 1000,
  /** Signals that a run keeps for waits that have not begun. */
  maxRunSignals: 100,
  /** Agents in one roster, crew or vote. */
  maxRoster: 20,
  /** Verifiers of one step. */
  maxVerifiers: 3,
  /** Subtasks, questions and waits that one task asks for, in all its turns. */
  maxTaskRequests: 100,
  /** Messages that one task sends or publishes. */
  maxTaskCalls: 1000,
  /** The history that a thread keeps. */
  maxThreadBytes: 256 * KiB,
  /** The body of one message, in a mailbox or on a topic. */
  maxMailBytes: 64 * KiB,
  /** Unread messages in a mailbox, or for a subscription. */
  maxMailboxMessages: 1000,
  /** Open runs in a namespace. */
  maxOpenRuns: 10_000,
  /** Open [shadows](routes.md#shadows) in a namespace. They count against no other ceiling. */
  maxOpenShadows: 1000,
  /** Closed runs that wait to be [exported](opentelemetry.md), for each coordinator and sink. */
  maxWaitingExports: 10_000,
  /** What a namespace may store before new runs are refused. */
  maxNamespaceBytes: 4096 * MiB,
  /** The share of Redis's `maxmemory` at which new runs are refused. */
  maxMemoryPercent: 85,
  /** One progress report. */
  maxProgressBytes: 16 * KiB,
  /** Progress reports that a run's stream keeps. */
  maxProgressItems: 1000,
  /** Parked messages that are kept. */
  maxParkedMessages: 1000,
  /** A stamp from further ahead is recorded as skew, and not adopted. */
  maxSkewMs: 5 * SECOND,
  /** How long Redis keeps a closed run. */
  retentionMs: 7 * 24 * HOUR,
  /** When an archived run leaves Redis, if that is sooner. */
  archiveAfterMs: 7 * 24 * HOUR,
  /** How long the archive keeps a closed run. */
  archiveRetentionMs: 730 * 24 * HOUR,
};

const WORK_DEFAULTS = {
  /** An agent's tasks in flight, across the fleet. */
  agentCeiling: 1000,
  /** A run's tasks in flight, unless a step sets `concurrency`. */
  runConcurrency: 25,
  /** A run's life, waits on a person aside. */
  runTtlMs: 24 * HOUR,
  /** How long a wait on a person lasts. */
  reviewTtlMs: 72 * HOUR,
  /** Between reminders of a review. */
  reviewReminderMs: 24 * HOUR,
  /** How long an agent has to confirm a reload, before a person is asked. */
  reloadTimeoutMs: 60 * SECOND,
  /** How long after a new build appears its disagreements are no drift. */
  rolloutGraceMs: 600 * SECOND,
  /** How long a freeze stands. */
  freezeTtlMs: 72 * HOUR,
  /** Freezes in a namespace, past which no more single runs can be frozen. */
  maxFreezes: 1000,
  /** Between [reminders](freeze.md#reminders-and-expiry) of a freeze. */
  freezeReminderMs: 1 * HOUR,
  /** The evidence that one freeze seals. */
  maxEvidenceBytes: 2 * MiB,
  /** How long one attempt may take. */
  timeoutMs: 1 * HOUR,
  /** How long an attempt may go without a heartbeat. */
  leaseMs: 15 * SECOND,
  /** Attempts at a task, the first included. */
  attempts: 3,
  /** The wait before the first retry. It doubles with each failure, with jitter. */
  backoffMs: 1 * SECOND,
  /** The longest wait before a retry. */
  maxBackoffMs: 60 * SECOND,
  /** Levels of subtasks below a task. */
  delegationDepth: 1,
  /** Hops of a crew, of a conversation, or from topic to topic. */
  maxHops: 16,
  /** Rounds of a cycle before a person is asked. */
  cycleRounds: 3,
  /** Tokens of a cycle before a person is asked. */
  cycleTokens: 10_000,
  /** An agent's threads that are not archived. */
  maxThreads: 25,
  /** How long a request waits for its reply. */
  mailTtlMs: 1 * HOUR,
  /** How long an unused affinity key stays with its instance. */
  affinityIdleMs: 24 * HOUR,
  /** Retries that an agent's gate lets out, besides those that first attempts earn. */
  retriesPerMinute: 600,
  /** Failures in a row that open a breaker. */
  breakerFailures: 5,
  /** A breaker also opens when over half of this many latest calls failed. */
  breakerWindow: 50,
  /** How long a breaker stays open before it tries again. */
  breakerCooldownMs: 10 * SECOND,
};

/** Each is a setting: `maxOpenRuns` is `MUSTER_MAX_OPEN_RUNS`, and `runTtlMs` is `MUSTER_RUN_TTL`. */
export const DEFAULT_LIMITS = { ...BOUNDS, ...WORK_DEFAULTS };

export type Limits = typeof DEFAULT_LIMITS;

/** Priorities are whole numbers in this range, and higher goes first. */
export const PRIORITY = { min: -100, max: 100, default: 0 } as const;

/** The longest idempotency key, fairness key or checkpoint key, in characters. */
export const MAX_KEY_LENGTH = 255;

/** The longest reason or error message, in characters. */
export const MAX_MESSAGE_LENGTH = 4000;

/** The most rounds that a cycle or a verification can be given at once. */
export const MAX_ROUNDS = 100;

/** What a run puts together from its payloads, and the message of a task, can be as large as this many. */
export const PAYLOADS_PER_JOIN = 3;
