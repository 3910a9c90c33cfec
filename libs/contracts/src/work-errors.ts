// Each code's comment is its row in docs/errors.md, which `npm run generate` writes.

/** The codes that close a step or refuse a reply, and never answer a request. */
export const WORK_ERRORS = {
  /**
   * The agent failed, and gave no code of its own.
   * @remedy Read the message, and the agent's log.
   */
  'agent-error': true,
  /**
   * The agent's [boundary](watchdog.md#boundaries) sheds its tasks.
   * @remedy Find the first cause with `muster incidents`.
   */
  'boundary-tripped': true,
  /**
   * The agent's [breaker](watchdog.md#breakers) is open, so the task went to its fallback.
   * @remedy Mend the agent. A probe then closes the breaker.
   */
  'breaker-open': true,
  /**
   * The run was canceled, or this part of it was no longer needed.
   * @remedy The trace says by whom, and why.
   */
  canceled: true,
  /**
   * An input or a result [broke its contract](contracts.md#at-run-time) or its brief.
   * @remedy Mend the field that the message names.
   */
  'contract-breach': true,
  /**
   * A [cycle's](patterns.md#cycle) plan or conflict came up a second time.
   * @remedy Instruct the planner in the review, or give the output.
   */
  deadlock: true,
  /**
   * A result rested on an [outdated world model](drift.md), or its agent is reloading.
   * @remedy See `muster drift`, and have the agent reload.
   */
  drift: true,
  /**
   * An [expression](definitions.md#expressions) could not be evaluated, as when a field is absent.
   * @remedy Guard the field with `has()` or `.?`.
   */
  'expression-error': true,
  /**
   * A [freeze](freeze.md) took the attempt back, at no cost in attempts.
   * @remedy Find it with `muster freezes`, and resume.
   */
  frozen: true,
  /**
   * The agent's hash of the task differs from the sender's.
   * @remedy Hash the body's bytes as they came. [`muster conform`](conform.md) checks that.
   */
  'hash-mismatch': true,
  /**
   * A cycle's planner said that the goal can't be reached.
   * @remedy Its reason is the message.
   */
  impossible: true,
  /**
   * A person [interrupted](patterns.md#interrupts) the task.
   * @remedy Instruct it, or let it go on, in its review.
   */
  interrupted: true,
  /**
   * A planner's answer was no valid plan, or a voter gave no vote.
   * @remedy Have the agent answer in [the pattern's form](patterns.md).
   */
  'invalid-output': true,
  /**
   * A reply or an output is not of the form that the [protocol](protocol.md#replies) takes.
   * @remedy Mend the field that the message names.
   */
  'invalid-reply': true,
  /**
   * The attempt sent no heartbeat for a whole lease.
   * @remedy Look for a crash, or for work that blocks the event loop.
   */
  'lease-lapsed': true,
  /**
   * No value had the [vote's](patterns.md#vote) majority.
   * @remedy Give the step a `fallback`, or the vote a `tieBreaker`.
   */
  'no-consensus': true,
  /**
   * The task asked for what its place forbids, as when a verifier delegates.
   * @remedy The message gives the rule.
   */
  'not-allowed': true,
  /**
   * The [budget](watchdog.md#budgets) of a run, a cycle or a brief is spent.
   * @remedy Look for [leaks](leaks.md) before you raise it.
   */
  'over-budget': true,
  /**
   * A fault in Muster kept it from deciding this run, which was closed so that the others go on.
   * @remedy Find the cause in the coordinator's log.
   */
  quarantined: true,
  /**
   * The attempt may have run since the backup from which Redis was [restored](operations.md#restore).
   * @remedy Nothing: a new attempt follows, at no cost.
   */
  restored: true,
  /**
   * A result [expired](contracts.md#expiry) before it was used, and is not simply redone.
   * @remedy Decide its review.
   */
  'result-expired': true,
  /**
   * A person rejected the [review](reviews.md).
   * @remedy Their reason is in the message.
   */
  'review-rejected': true,
  /**
   * A loop or a cycle used all its rounds.
   * @remedy Check its condition, or allow more.
   */
  'round-limit': true,
  /**
   * The reply is for an attempt that is over.
   * @remedy Stop the work, and stop sending.
   */
  'stale-attempt': true,
  /**
   * The attempt took longer than its `timeout`.
   * @remedy Raise that, or save work with `task.step` so that a retry goes on from there.
   */
  timeout: true,
  /**
   * Fewer items of a `forEach` completed than `minSuccess`.
   * @remedy Read the items' own errors in the trace.
   */
  'too-few-successes': true,
  /**
   * A run, step, review, freeze or request by mail outlived its [TTL](watchdog.md#nothing-stays-open).
   * @remedy See what it waited for, with `muster timing`.
   */
  'ttl-expired': true,
  /**
   * No consumer would take the message, or a webhook failed for a day.
   * @remedy Mend the receiver, and look at the [parked messages](operations.md#parked-messages).
   */
  undeliverable: true,
  /**
   * No attempt has the reply's `id` and `token`.
   * @remedy Stop sending. Copy both from the task unchanged.
   */
  'unknown-attempt': true,
  /**
   * The work did not pass its [verifiers](patterns.md#verify) by the last round, or one gave no verdict.
   * @remedy Read the verdicts with `muster trace --held-out`.
   */
  'verification-failed': true,
  /**
   * A voter cast its `veto`.
   * @remedy The trace has each vote.
   */
  vetoed: true,
  /**
   * The instance's build is drained, or the run is [pinned](drift.md#rollouts) to another.
   * @remedy Nothing, while the right build has an instance: the task is sent again at no cost.
   */
  'wrong-build': true,
} as const;
