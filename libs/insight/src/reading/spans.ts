import { isObject } from '#contracts';
import { attemptId, placeOf, type RunEvent, spanIdOf } from '#engine';
import { type AttemptRecord, attemptsOf } from './attempts.js';
import { prerequisiteStepsOf } from './timing.js';
import { actionOf, labelOf, stateOf, type StepRecord, type Trace } from './trace.js';

export type Attributes = Record<string, string | number | boolean | undefined>;

/** An OpenTelemetry span. It holds names, codes and figures, and never a payload or a message. */
export interface SpanRecord {
  traceId: string;
  spanId: string;
  parentSpanId: string | undefined;
  name: string;
  kind: 'internal' | 'client';
  startMs: number;
  endMs: number;
  attributes: Attributes;
  /** The code of its error, if it failed. */
  errorType: string | undefined;
  /** The spans that it waited for. */
  links: string[];
  events: { name: string; atMs: number; attributes: Attributes }[];
}

/** How a namespace's tasks travel. */
export interface Routing {
  namespace: string;
  exchange: string;
  keyOf(task: { namespace: string; agent: string; contract?: string }): string;
}

/** OpenTelemetry's own default for a span's links, and for its events. */
const MAX_LISTED = 128;

/** The events that show on a step's span, with those of their fields that can quote nothing. */
const NOTED: Partial<Record<RunEvent['type'], string[]>> = {
  'review-opened': ['reason'],
  'review-decided': ['verdict'],
  'vote-tallied': ['requiredMajority', 'achievedMajority'],
  'verdict-given': ['agent', 'round', 'score', 'pass'],
  'task-handed-off': ['from', 'to'],
  'failure-recorded': ['fallbackTriggered', 'boundary', 'boundaryBreach'],
  'drift-detected': ['agent', 'action'],
  'step-taken-over': ['action'],
  'step-reused': ['from'],
  'run-frozen': [],
  'run-resumed': [],
};

/** A span for the run, one for each step, and one for each attempt. What is still open ends at `nowMs`. */
export function* spansOf(trace: Trace, routing: Routing, nowMs: number): Generator<SpanRecord> {
  const endMs = trace.run.closed?.at ?? nowMs;
  yield runSpan(trace, routing.namespace, endMs);
  for (const step of trace.steps) {
    if (step.parent) yield stepSpan(step, endMs);
    for (const attempt of attemptsOf(step)) yield attemptSpan(step, attempt, routing, endMs);
  }
}

function errorTypeIn(trace: Trace, event: RunEvent | undefined): string | undefined {
  const isFailure =
    event && ('state' in event.data ? event.data.state !== 'canceled' : event.type === 'task-failed');
  const error = isFailure ? trace.shown(event, 'error') : undefined;
  return isObject(error) && typeof error.code === 'string' ? error.code : undefined;
}

function runSpan(trace: Trace, namespace: string, endMs: number): SpanRecord {
  const { run, root } = trace;
  const { workflow, rewindOf, parentAction } = run.terms;
  const { traceId, action, depth } = placeOf(run);
  return {
    traceId,
    spanId: action,
    parentSpanId: parentAction,
    name: workflow === undefined ? `run ${run.name}` : `invoke_workflow ${workflow}`,
    kind: 'internal',
    startMs: run.submitted.at,
    endMs,
    attributes: {
      'gen_ai.operation.name': workflow && 'invoke_workflow',
      'gen_ai.workflow.name': workflow,
      'muster.namespace': namespace,
      'muster.run.id': run.id,
      'muster.state': run.state,
      'muster.depth': depth,
      'muster.rewind_of': rewindOf?.run,
    },
    errorType: errorTypeIn(trace, run.closed),
    links: [],
    events: root ? notedIn(root) : [],
  };
}

function stepSpan(step: StepRecord, endMs: number): SpanRecord {
  const { trace, node, parent, closing } = step;
  const { traceId, action, depth } = placeOf(trace.run, node);
  return {
    traceId,
    spanId: action,
    parentSpanId: parent && actionOf(parent),
    name: `step ${node.step.name}`,
    kind: 'internal',
    startMs: node.openedAt,
    endMs: closing?.at ?? endMs,
    attributes: {
      'muster.run.id': trace.run.id,
      'muster.step.path': labelOf(step),
      'muster.step.kind': node.step.kind,
      'muster.state': stateOf(step),
      'muster.depth': depth,
    },
    errorType: errorTypeIn(trace, closing),
    links: prerequisiteStepsOf(step).slice(0, MAX_LISTED).map(actionOf),
    events: notedIn(step),
  };
}

function attemptSpan(
  step: StepRecord,
  { scheduled, acked, ending }: AttemptRecord,
  routing: Routing,
  runEndMs: number,
): SpanRecord {
  const { trace } = step;
  const { run } = trace;
  const { namespace } = routing;
  const { agent, attempt, contract } = scheduled.data;
  const { usage, end } = run.attempts.get(scheduled.seq) ?? {};
  const gateMs = acked && (acked.data.gateMs ?? 0);
  return {
    traceId: placeOf(run).traceId,
    spanId: spanIdOf(run, scheduled.seq),
    parentSpanId: actionOf(step),
    name: `invoke_agent ${agent}`,
    kind: 'client',
    startMs: scheduled.at,
    endMs: ending?.at ?? runEndMs,
    attributes: {
      'gen_ai.operation.name': 'invoke_agent',
      'gen_ai.agent.name': agent,
      'gen_ai.conversation.id': run.terms.ancestors?.[0] ?? run.id,
      'gen_ai.usage.input_tokens': usage?.inputTokens,
      'gen_ai.usage.output_tokens': usage?.outputTokens,
      'messaging.system': 'rabbitmq',
      'messaging.operation.name': 'send',
      'messaging.destination.name': routing.exchange,
      'messaging.rabbitmq.destination.routing_key': routing.keyOf({
        namespace,
        agent,
        contract: contract?.split('@')[0],
      }),
      'messaging.message.id': attemptId({ namespace, run: run.id, seq: scheduled.seq }),
      'muster.run.id': run.id,
      'muster.step.path': labelOf(step),
      'muster.attempt': attempt,
      'muster.outcome': end?.outcome,
      'muster.cost_usd': usage?.costUsd,
      'muster.gate_ms': gateMs,
      'muster.broker_ms': acked && Math.max(0, acked.at - scheduled.at - (gateMs ?? 0)),
    },
    errorType: errorTypeIn(trace, ending),
    links: [],
    events: [],
  };
}

function notedIn({ trace, events }: StepRecord): SpanRecord['events'] {
  const noted = events.filter(({ type }) => NOTED[type]).slice(0, MAX_LISTED);
  return noted.map((event) => {
    const fields = (NOTED[event.type] ?? []).map((field) => [
      `muster.${field}`,
      trace.shown(event, field) ?? undefined,
    ]);
    return { name: event.type, atMs: event.at, attributes: Object.fromEntries(fields) as Attributes };
  });
}
