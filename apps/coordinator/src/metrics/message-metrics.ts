import type { Observer } from '#control';
import { BY_NAMESPACE, type Instruments } from '#service';

const PARKED_KINDS: readonly string[] = ['reply', 'task', 'command', 'webhook'];
const SINKS: readonly string[] = ['otlp', 'xapi'];

export function intakeMetrics(make: Instruments): Observer {
  const replies = make.counter(
    'muster_replies_total',
    { type: 'as-seen', verdict: 'as-seen' },
    "Agents' replies, and the verdicts on them. One that can't be read has the type `invalid`.",
  );
  const parked = make.counter(
    'muster_messages_parked_total',
    { kind: PARKED_KINDS },
    'Messages that were parked.',
  );
  const evicted = make.counter(
    'muster_parked_evictions_total',
    {},
    'Parked messages that newer ones pushed out.',
  );
  return {
    replyHandled: (type, verdict) => replies.inc({ type, verdict }),
    parked(kind, pushedOut) {
      parked.inc({ kind });
      evicted.inc({}, pushedOut);
    },
  };
}

export function deliveryMetrics(make: Instruments): Observer {
  const failures = make.counter(
    'muster_outbox_failures_total',
    BY_NAMESPACE,
    'Tries at sending a task or a command that failed, and left it in the outbox.',
  );
  const webhooks = make.counter(
    'muster_webhook_deliveries_total',
    { ...BY_NAMESPACE, outcome: ['delivered', 'failed', 'parked'] },
    'Tries at calling a webhook.',
  );
  const pushes = make.counter(
    'muster_push_deliveries_total',
    { ...BY_NAMESPACE, outcome: ['delivered', 'failed', 'dropped'] },
    'Tries at an A2A push notification.',
  );
  const exports = make.counter(
    'muster_export_items_total',
    { sink: SINKS, outcome: ['sent', 'failed', 'rejected'] },
    'Tries at sending a span or a statement.',
  );
  const dropped = make.counter(
    'muster_export_dropped_runs_total',
    { sink: SINKS },
    'Closed runs that were never exported.',
  );
  return {
    sendFailed: (muster_namespace) => failures.inc({ muster_namespace }),
    webhookTried: (muster_namespace, outcome) => webhooks.inc({ muster_namespace, outcome }),
    pushTried: (muster_namespace, outcome) => pushes.inc({ muster_namespace, outcome }),
    exported: (sink, outcome, count) => exports.inc({ sink, outcome }, count),
    exportDropped: (sink) => dropped.inc({ sink }),
  };
}
