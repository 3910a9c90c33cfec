const KiB = 1024;
const MiB = 1024 * KiB;
const SECOND = 1000;
const HOUR = 3600 * SECOND;

/** Each is a setting: `maxOpenRuns` is `MUSTER_MAX_OPEN_RUNS`, and `runTtlMs` is `MUSTER_RUN_TTL`. */
export const DEFAULT_LIMITS = {
  maxPayloadBytes: 4 * MiB,
  maxPayloadDepth: 128,
  maxBlobBytes: 1024 * MiB,
  /** In one namespace. */
  maxBlobs: 100_000,
  /** How long a blob waits for a run to refer to it. */
  blobTtlMs: 24 * HOUR,
  /** One request to apply definitions. */
  maxDefinitionBytes: 1 * MiB,
  /** Of all kinds together, in one namespace. */
  maxDefinitions: 10_000,
  maxWorkflowSteps: 1000,
  /** How deep child runs may nest. */
  maxRunDepth: 8,
  maxRunTasks: 10_000,
  /** A run's events and payloads together. */
  maxTraceBytes: 64 * MiB,
  maxTaskCheckpoints: 1000,
  /** Signals that a run keeps for waits that have not begun. */
  maxRunSignals: 100,
  /** The agents of one roster, crew or vote. */
  maxRoster: 20,
  maxVerifiers: 3,
  /** Subtasks, questions and waits that one task asks for, in all its turns. */
  maxTaskRequests: 100,
  maxTaskCalls: 1000,
  delegationDepth: 1,
  /** Of a crew, of a conversation, and of a chain of topics and the runs that they start. */
  maxHops: 16,
  cycleRounds: 3,
  cycleTokens: 10_000,
  /** Those of one agent that are not archived. */
  maxThreads: 25,
  maxThreadBytes: 256 * KiB,
  /** The body of one message, in a mailbox or on a topic. */
  maxMailBytes: 64 * KiB,
  /** Unread ones, in a mailbox or for a subscription. */
  maxMailboxMessages: 1000,
  mailTtlMs: 1 * HOUR,
  /** An affinity key that no task has used for this long is free to go to any instance. */
  affinityIdleMs: 24 * HOUR,
  maxOpenRuns: 10_000,
  /** In a namespace. They count against no other ceiling on open runs. */
  maxOpenShadows: 1000,
  /** Closed runs that one coordinator keeps in line for one sink, and as many again that had trouble. */
  maxWaitingExports: 10_000,
  maxNamespaceBytes: 4096 * MiB,
  /** New runs are refused once Redis uses this share of its `maxmemory`. */
  maxMemoryPercent: 85,
  agentCeiling: 1000,
  /** Tasks in flight in one run, unless a step sets its own `concurrency`. */
  runConcurrency: 25,
  runTtlMs: 24 * HOUR,
  reviewTtlMs: 72 * HOUR,
  reviewReminderMs: 24 * HOUR,
  /** For an agent's instances to confirm a reload, before a person is asked. */
  reloadTimeoutMs: 60 * SECOND,
  rolloutGraceMs: 600 * SECOND,
  freezeTtlMs: 72 * HOUR,
  /** Standing at once in a namespace, past which no more runs can be frozen one by one. */
  maxFreezes: 1000,
  freezeReminderMs: 1 * HOUR,
  /** The evidence that one freeze seals. */
  maxEvidenceBytes: 2 * MiB,
  timeoutMs: 1 * HOUR,
  leaseMs: 15 * SECOND,
  attempts: 3,
  backoffMs: 1 * SECOND,
  maxBackoffMs: 60 * SECOND,
  /** Retries that one agent's gate lets out in a minute, besides those that first attempts earn. */
  retriesPerMinute: 600,
  breakerFailures: 5,
  breakerWindow: 50,
  breakerCooldownMs: 10 * SECOND,
  retentionMs: 7 * 24 * HOUR,
  /** A closed run that the archive has leaves Redis after this long, or after `retentionMs` if that is shorter. */
  archiveAfterMs: 7 * 24 * HOUR,
  archiveRetentionMs: 730 * 24 * HOUR,
  /** A stamp from further ahead than this is recorded as skew and not adopted. */
  maxSkewMs: 5 * SECOND,
  /** One progress report. A run's stream keeps the latest `maxProgressItems` of them. */
  maxProgressBytes: 16 * KiB,
  maxProgressItems: 1000,
  maxParkedMessages: 1000,
};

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
