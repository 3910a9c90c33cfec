// Each code's comment is its row in docs/errors.md, which `npm run generate` writes.

/** The codes that can refuse a request, each with its HTTP status. */
export const ERROR_STATUS = {
  /**
   * The body or a file is not JSON.
   * @remedy Mend it at the place that the error names.
   */
  'malformed-json': 400,
  /**
   * A file of definitions is not YAML.
   * @remedy Mend it at the line and column in `errors`.
   */
  'malformed-yaml': 400,
  /**
   * A field, parameter or header is unknown, missing or of the wrong form.
   * @remedy Mend what `errors` or the message names.
   */
  'invalid-request': 400,
  /**
   * A [definition](definitions.md#files-and-mistakes) is wrong, or would break another. None was applied.
   * @remedy Mend each of `errors`. `muster check` finds them with no server.
   */
  'invalid-definition': 400,
  /**
   * The input doesn't fit the workflow's schema, or gives no `subject`.
   * @remedy Mend the input at the path that is named.
   */
  'invalid-input': 400,
  /**
   * A payload is nested deeper than `MUSTER_MAX_PAYLOAD_DEPTH`.
   * @remedy Flatten it.
   */
  'payload-too-deep': 400,
  /**
   * A payload holds an integer beyond 2^53, which would lose digits.
   * @remedy Send it as a string.
   */
  'unsafe-number': 400,
  /**
   * This action is recorded with a reason, and none was given.
   * @remedy Give `reason`, or `--reason`.
   */
  'reason-required': 400,
  /**
   * A subtask's [brief](patterns.md#delegation) lacks a field.
   * @remedy Give every field from `objective` to `callBudget`.
   */
  'incomplete-brief': 400,
  /**
   * The token is missing, wrong, expired or revoked.
   * @remedy Send a valid [token](authority.md#callers).
   */
  unauthorized: 401,
  /**
   * The caller lacks the role, the namespace or the grant, or a reply came from the wrong broker user.
   * @remedy See `muster whoami`, and the [denial's cause](authority.md#denials).
   */
  forbidden: 403,
  /**
   * No such thing is kept in this namespace, or it is another submitter's run.
   * @remedy Check the id and the namespace.
   */
  'not-found': 404,
  /**
   * No such agent is defined, on the roster or in the crew, or none serves the contract.
   * @remedy Take the name that the message suggests, or apply the agent.
   */
  'unknown-agent': 404,
  /**
   * No such workflow is defined in this namespace.
   * @remedy Take the name that the message suggests, or apply the workflow.
   */
  'unknown-workflow': 404,
  /**
   * The `Idempotency-Key` has been used for a different request.
   * @remedy Repeat the first request exactly, or use a new key.
   */
  'idempotency-conflict': 409,
  /**
   * A token has this name already.
   * @remedy Choose another, or [rotate](authority.md#api-tokens) the token.
   */
  'name-taken': 409,
  /**
   * The run has closed, or has been erased.
   * @remedy Start another. A closed run can also be [rewound](rewind.md).
   */
  'run-closed': 409,
  /**
   * The review has been decided, has expired, or has a new id after a correction.
   * @remedy Read it again before you decide.
   */
  'review-closed': 409,
  /**
   * The deviation has another correction already.
   * @remedy Read that with `muster deviations show`.
   */
  'deviation-closed': 409,
  /**
   * No task is there to interrupt.
   * @remedy See what the run waits for, with `muster stale`.
   */
  'not-running': 409,
  /**
   * A takeover needs a frozen run.
   * @remedy [Freeze](freeze.md) it first.
   */
  'not-frozen': 409,
  /**
   * A takeover can't change a step that has closed.
   * @remedy [Rewind](rewind.md) the run to that step.
   */
  'step-closed': 409,
  /**
   * A takeover's latest changes have not been compared.
   * @remedy Run `muster takeover compare`.
   */
  'comparison-required': 409,
  /**
   * The rewind would repeat a `critical` step that has begun once.
   * @remedy Give `consent` if it may act again.
   */
  'consent-required': 409,
  /**
   * A run is rewound only once.
   * @remedy Rewind the new run, which the message names.
   */
  'already-rewound': 409,
  /**
   * A task has or awaits the thread's turn.
   * @remedy Archive it once that task has closed.
   */
  'thread-busy': 409,
  /**
   * `inReplyTo` is another's mail, is `done` or `refuse`, has expired, or clashes with `to` or
   * `conversation`.
   * @remedy Send it as a new message.
   */
  'not-answerable': 409,
  /**
   * This needs a master key that is not set, or an encrypted run.
   * @remedy Set [`MUSTER_ENCRYPTION_KEYS`](personal-data.md). It covers later runs only.
   */
  'no-encryption-key': 409,
  /**
   * The trial doesn't support a [promotion](routes.md#promotion).
   * @remedy Let it finish, or override with a reason.
   */
  'no-evidence': 409,
  /**
   * The namespace demands a [pass](playbooks.md#passes), and the workflow has none that holds.
   * @remedy Run `muster validate`.
   */
  'not-validated': 409,
  /**
   * What a validation runs on changed while it ran.
   * @remedy Validate again.
   */
  'target-changed': 409,
  /**
   * A body, payload, join or file is over its limit.
   * @remedy Send it as a [blob](blobs.md), or raise the [limit](settings.md#limits).
   */
  'payload-too-large': 413,
  /**
   * The body's type or encoding is not one that the route takes.
   * @remedy Send an uncompressed body of a [known type](api.md#bodies).
   */
  'unsupported-media-type': 415,
  /**
   * A count or a size would pass the limit that the message names.
   * @remedy Split the work, or raise the limit if it is a [setting](settings.md#limits).
   */
  'limit-exceeded': 422,
  /**
   * A playbook or a bundle of evidence does not match its hash or its signature.
   * @remedy Don't trust it. Export it again.
   */
  'seal-broken': 422,
  /**
   * A crew, a conversation or a chain of topics is out of hops, or a crew goes in a circle.
   * @remedy Look for the loop before you raise `maxHops`.
   */
  'hop-limit': 422,
  /**
   * The addressee has no mailbox, or is an advisor.
   * @remedy Give the agent `mailbox: true`.
   */
  'no-mailbox': 422,
  /**
   * A mailbox or a subscription is at a [limit](mail.md#limits). Nothing unread is dropped to make room.
   * @remedy Have its reader catch up, or move its cursor.
   */
  'mailbox-full': 429,
  /**
   * A [ceiling](watchdog.md#at-the-door) on open runs, bytes, memory, blobs or threads is reached.
   * @remedy Wait for `Retry-After`, or cancel the runs in `stalest`.
   */
  'ceiling-reached': 429,
  /**
   * A fault in Muster.
   * @remedy Find the cause in the coordinator's log.
   */
  internal: 500,
  /**
   * A stored trace or blob is damaged or missing, or is of a format that this version doesn't know.
   * @remedy Read the coordinator's log, and [verify the trace](archive.md#verifying-a-trace).
   */
  unreadable: 500,
  /**
   * Redis or another server is away, or the service is stopping or is too busy.
   * @remedy Try again after `Retry-After`, with the same `Idempotency-Key`.
   */
  unavailable: 503,
  /**
   * The coordinator lacks the master key that this run's key is wrapped by.
   * @remedy Put the [key](personal-data.md#keys) that is named back in `MUSTER_ENCRYPTION_KEYS`.
   */
  'key-unavailable': 503,
  /**
   * This needs [the archive](archive.md#when-the-archive-is-down), which doesn't answer.
   * @remedy Mend PostgreSQL, and try again.
   */
  'archive-unavailable': 503,
  /**
   * A [search by vector](search.md#by-vector) could not get its text embedded.
   * @remedy Mend the embeddings endpoint, or search by text.
   */
  'embeddings-unavailable': 503,
} as const;
