export const CRASH_POINTS = [
  'before commit',
  'after commit',
  'before publish',
  'after publish',
  'before verdict',
  'before ack',
] as const;
export type CrashPoint = (typeof CRASH_POINTS)[number];

/** All that a long enough simulation must have met. Each is counted when it takes effect, not when it is planned. */
export const EXPECTED = {
  fault: [
    'lost message',
    'lost verdict',
    'repeated message',
    'delayed message',
    'reordered message',
    ...CRASH_POINTS.map((point) => `crash ${point}` as const),
    'lost commit',
    'lost answer to a commit',
    'late commit',
    'slow store',
    'store outage',
    'store cut off',
    'broker outage',
    'broker back empty',
    'broker alarm',
    'connection cut',
    'deleted queue',
    'stale cache',
    'stale policy',
    'killed coordinator',
    'killed gateway',
    'killed watchdog',
    'paused service',
    'restarted service',
    'skewed clock',
  ],
  agent: [
    'honest',
    'slow',
    'hung',
    'throws',
    'gives up',
    'says later',
    'checkpoints',
    'crashes',
    'swallows',
    'silent',
    'late',
    'nacks',
    'wrong hash',
    'forged token',
    'junk',
    'unreadable result',
    'two results',
    'two acks',
    'no ack',
  ],
  habit: [
    'voter agrees',
    'voter never agrees',
    'voter follows its whim',
    'voter answers junk',
    'voter fails',
    'voter stays silent',
    'verifier passes',
    'verifier wavers',
    'verifier never passes',
    'verifier answers junk',
    'verifier fails',
    'verifier tells the author',
    'member helps',
    'member always hands off',
    'member plays ping-pong',
    'member never resolves',
    'member names a stranger',
    'member answers junk',
    'planner converges',
    'planner gives up',
    'planner always wants another round',
    'planner repeats a plan',
    'planner repeats a conflict',
    'planner answers junk',
    'delegator asks once',
    'delegator never stops',
    'delegator is fickle',
    'delegator writes bad briefs',
    'correspondent answers',
    'correspondent always replies',
    'correspondent never answers',
    'correspondent waits for an answer',
    'quoter does better when redone',
    'quoter always expires soon',
    'quoter repeats itself',
    'quoter mends a breach',
    'quoter always breaches',
  ],
  step: [
    'task',
    'script',
    'timer',
    'signal',
    'review',
    'child',
    'loop',
    'vote',
    'verify',
    'rework',
    'crew',
    'cycle',
    'route',
    'critical',
    'forEach',
    'forEach with concurrency',
    'forEach with minSuccess',
    'skipped by when',
    'skipped by needs',
    'join any',
    'join settled',
    'onFailure continue',
    'onFailure escalate',
    'fallback task',
    'fallback script',
    'fallback review',
    'compensation',
    'retry',
    'no handshake',
    'delayed start',
    'scheduled start',
    'start by a topic',
  ],
  outcome: [
    'vote completed',
    'vote failed: no-consensus',
    'vote failed: vetoed',
    'vote missed: ttl-expired',
    'vote missed: invalid-output',
    'verify completed',
    'verify failed: verification-failed',
    'crew completed',
    'crew failed: hop-limit',
    'control returned: exit-unmet',
    'control returned: return-when',
    'handoff refused: unknown-agent',
    'cycle completed',
    'cycle failed: impossible',
    'cycle failed: round-limit',
    'cycle failed: over-budget',
    'cycle failed: deadlock',
    "cycle's escalation: approve",
    "cycle's escalation: correct",
    "cycle's escalation: reject",
    'subtask completed',
    'subtask failed: contract-breach',
    'consultation completed',
    'wait for a review completed',
    'wait for a timer completed',
    'wait for a signal completed',
    'suspend refused: incomplete-brief',
    'suspend refused: limit-exceeded',
    'suspend refused: over-budget',
    'suspend refused: unknown-agent',
    'suspend refused: not-allowed',
    'interrupted: approve',
    'interrupted: correct',
    'interrupted: reject',
    'request interrupted',
    'event seam-crossed',
    'request answered',
    'request expired',
    'call refused: hop-limit',
    'call refused: mailbox-full',
    'call refused: not-answerable',
    'thread followed up',
    'thread waited for',
    'task in a thread failed: ceiling-reached',
    'event lane-archived',
    'affinity: kept',
    'affinity: moved',
    'result refused: contract-breach',
    'event step-superseded',
    'result-expired: approve',
    'critical completed',
    'critical failed: review-rejected',
  ],
} as const;

/** Outcomes are open-ended: whatever state, error code or refusal turns up. */
export type Names = {
  [Group in keyof typeof EXPECTED]: Group extends 'outcome' ? string : (typeof EXPECTED)[Group][number];
};
export type Group = keyof Names;

/** How often each thing happened. */
export class Tally {
  private readonly groups: Record<Group, Map<string, number>> = {
    fault: new Map(),
    agent: new Map(),
    habit: new Map(),
    step: new Map(),
    outcome: new Map(),
  };

  count<G extends Group>(group: G, name: Names[G]): void {
    this.groups[group].set(name, this.of(group, name) + 1);
  }

  of(group: Group, name: string): number {
    return this.groups[group].get(name) ?? 0;
  }

  /** What was expected and never happened. */
  missing(): string[] {
    return Object.entries(EXPECTED).flatMap(([group, names]) =>
      names.filter((name) => this.of(group as Group, name) === 0).map((name) => `${group}: ${name}`),
    );
  }

  toString(): string {
    return Object.entries(this.groups)
      .map(([group, counts]) => {
        const rows = [...counts].sort(([a], [b]) => (a < b ? -1 : 1));
        return [`${group}s`, ...rows.map(([name, count]) => `${String(count).padStart(9)}  ${name}`)].join(
          '\n',
        );
      })
      .join('\n\n');
  }
}
