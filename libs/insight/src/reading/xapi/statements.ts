import { formatTime, isObject, type Json, type JsonObject, type XapiStatement } from '#contracts';
import { type EventOf, placeOf, type RunEvent } from '#engine';
import { type AttemptRecord, attemptsOf } from '../attempts.js';
import { Excerpts } from '../excerpts.js';
import { confidenceIn, inputOf, reviewersOf } from '../explained-step.js';
import { giverOfControl } from '../handoffs.js';
import { waitToOpen } from '../phases.js';
import { prerequisitesOf } from '../timing.js';
import { agentOf, eventsIn, outwardsFrom, type StepRecord, titleOf, type Trace } from '../trace.js';
import { uuidOf, type Verb, type Vocabulary } from './vocabulary.js';

type Values = Record<string, Json | undefined>;

/** What sets one statement apart from the others about its step. */
interface Saying {
  event: RunEvent;
  verb: Verb;
  actor: JsonObject;
  context?: Values;
  result?: { success: boolean; sinceMs?: number | undefined; values: Values };
}

const MUSTER = 'muster';

/** One run's statements, in the order of its events. Each has the same id whenever it is exported. */
export function* statementsOf(trace: Trace, vocabulary: Vocabulary): Generator<XapiStatement> {
  const narrator = new Narrator(trace, vocabulary);
  const sayings = trace.steps
    .flatMap((step) => narrator.sayingsAbout(step).map((saying) => ({ step, saying })))
    .sort((one, other) => one.saying.event.seq - other.saying.event.seq);
  for (const { step, saying } of sayings) yield narrator.statement(step, saying);
}

class Narrator {
  private readonly excerpts = new Excerpts();

  constructor(
    private readonly trace: Trace,
    private readonly words: Vocabulary,
  ) {}

  sayingsAbout(step: StepRecord): Saying[] {
    return [
      ...attemptsOf(step).flatMap((attempt, index) => this.aboutAttempt(step, attempt, index === 0)),
      ...eventsIn(step, 'failure-recorded').map((event) => this.failure(event)),
      ...eventsIn(step, 'vote-tallied').map((event) => this.tally(step, event)),
      ...eventsIn(step, 'verdict-given').map((event) => this.verdict(event)),
      ...eventsIn(step, 'review-decided').map((event) => this.review(step, event)),
      ...eventsIn(step, 'step-taken-over').map((event) => this.takeover(event)),
    ];
  }

  statement(step: StepRecord, { event, verb, actor, context, result }: Saying): XapiStatement {
    const { words } = this;
    const { run } = this.trace;
    const { traceId, action, parentAction, depth } = placeOf(run, step.node);
    const target = run.terms.workflow === undefined ? 'agent' : 'workflow';
    // The step's path at the time, so that a statement stays the same once the step is set aside.
    const title = titleOf({ ...step, node: { ...step.node, path: step.events[0].node } });
    return {
      // The stamp keeps ids apart where an idempotency key gives a run's id a second life.
      id: uuidOf(words.namespace, run.id, run.submitted.hlc, event.seq, verb),
      timestamp: formatTime(event.at),
      version: '1.0.3',
      actor,
      verb: words.verb(verb),
      object: words.activity(`runs/${run.id}/actions/${action}`, step.node.step.kind, title),
      result: result && {
        success: result.success,
        duration: result.sinceMs === undefined ? undefined : durationOf(event.at - result.sinceMs),
        extensions: words.extensions(result.values),
      },
      context: {
        registration: uuidOf(traceId),
        platform: 'Muster',
        contextActivities: {
          parent: [words.activity(`runs/${run.id}`, 'run', run.id)],
          grouping: [words.activity(`${target}s/${run.name}`, target, run.name)],
        },
        extensions: words.extensions({
          trace_id: traceId,
          action,
          parent_action: parentAction,
          depth,
          ...context,
        }),
      },
    };
  }

  private aboutAttempt(
    step: StepRecord,
    { scheduled, acked, ending }: AttemptRecord,
    isFirst: boolean,
  ): Saying[] {
    const { agent, attempt, hash } = scheduled.data;
    const sender = giverOfControl(step) ?? (step.parent && agentOf(step.parent));
    const actor = this.agent(agent);
    const receipt = { sender: sender ?? MUSTER, recipient: agent, attempt };
    const sayings: Saying[] = [
      {
        event: scheduled,
        verb: 'handed-off',
        actor: sender === undefined ? this.muster : this.agent(sender),
        context: { ...receipt, payload_hash: hash, ...(isFirst ? waitOf(step, scheduled) : {}) },
      },
    ];
    // A hash that did not match is the receiver's half too, and the one that an audit looks for.
    const received = acked ?? (ending?.type === 'task-failed' && ending.data.hash ? ending : undefined);
    if (received) {
      const context = {
        ...receipt,
        payload_hash: received.data.hash,
        wait_time_ms: received.at - scheduled.at,
      };
      sayings.push({ event: received, verb: 'received', actor, context });
    }
    if (ending?.type === 'task-completed' || ending?.type === 'task-handed-off')
      sayings.push(this.decision(step, ending, actor, acked?.at));
    const isRetried = ending?.type === 'task-failed' && ending.data.retryAtMs !== undefined;
    if (isRetried) {
      const error = this.trace.shown(ending, 'error');
      const values = { error_type: isObject(error) ? error.code : undefined, ...CONTAINED };
      sayings.push({
        event: ending,
        verb: 'failed',
        actor,
        context: { attempt },
        result: { success: false, values },
      });
    }
    return sayings;
  }

  private decision(
    step: StepRecord,
    event: RunEvent,
    actor: JsonObject,
    sinceMs: number | undefined,
  ): Saying {
    const show = (from: RunEvent | undefined, field: string) => this.excerpts.of(this.trace, from, field);
    // A freeze keeps the output in the event that holds it.
    const kept = step.events.find(
      ({ seq, at, data }) => seq > event.seq && at === event.at && 'output' in data,
    );
    return {
      event,
      verb: 'decided',
      actor,
      context: {
        input_state: inputOf(step, this.excerpts, event.seq),
        world_model: show(event, 'worldModel'),
        recipient: show(event, 'to'),
      },
      result: {
        success: true,
        sinceMs,
        values: { decision: show(kept, 'output'), confidence: confidenceIn(show(event, 'declaration')) },
      },
    };
  }

  private failure(event: EventOf<'failure-recorded'>): Saying {
    const { agent, affectedAgents, fallbackTriggered, boundary, boundaryBreach } = event.data;
    const values = {
      error_type: this.trace.shown(event, 'errorType'),
      affected_agents: affectedAgents,
      fallback_triggered: fallbackTriggered !== null,
      fallback: fallbackTriggered ?? undefined,
      boundary: boundary ?? undefined,
      boundary_breach: boundaryBreach,
    };
    return { event, verb: 'failed', actor: this.agent(agent), result: { success: false, values } };
  }

  private tally(step: StepRecord, event: EventOf<'vote-tallied'>): Saying {
    const isReached = event.data.decision !== undefined;
    const voters = step.children.flatMap((voter) => agentOf(voter) ?? []);
    const values = {
      decision: this.excerpts.of(this.trace, event, 'decision'),
      votes: this.excerpts.of(this.trace, event, 'votes'),
      required_majority: event.data.requiredMajority,
      achieved_majority: event.data.achievedMajority,
      error_type: isReached ? undefined : step.node.outcome?.error?.code,
    };
    return {
      event,
      verb: isReached ? 'reached-consensus' : 'failed',
      actor: this.words.group([...new Set(voters)].map((voter) => this.agent(voter))),
      context: { input_state: inputOf(step, this.excerpts) },
      result: { success: isReached, sinceMs: step.node.openedAt, values },
    };
  }

  private verdict(event: EventOf<'verdict-given'>): Saying {
    const { agent, round, score, pass } = event.data;
    const values = { decision: pass ? 'pass' : 'fail', score, round };
    return { event, verb: 'reviewed', actor: this.agent(agent), result: { success: pass, values } };
  }

  private review(step: StepRecord, event: EventOf<'review-decided'>): Saying {
    const people = reviewersOf(event).map((name) => this.words.actor('people', name));
    const { verdict } = event.data;
    return {
      event,
      verb: 'reviewed',
      actor: people.length === 1 && people[0] ? people[0] : this.words.group(people),
      context: { input_state: inputOf(step, this.excerpts), ...waitOf(step, step.events[0]) },
      result: {
        success: verdict !== 'reject',
        sinceMs: step.node.openedAt,
        values: { decision: verdict, reason: this.trace.shown(event, 'reason') },
      },
    };
  }

  private takeover(event: EventOf<'step-taken-over'>): Saying {
    const actor = this.words.actor('people', event.actor ?? 'unknown');
    return {
      event,
      verb: 'reviewed',
      actor,
      result: { success: true, values: { decision: event.data.action } },
    };
  }

  private agent(name: string): JsonObject {
    return this.words.actor('agents', name);
  }

  private get muster(): JsonObject {
    return this.words.actor('services', MUSTER);
  }
}

/** A failure that is tried again has reached nobody else. */
const CONTAINED = { affected_agents: [], fallback_triggered: false, boundary_breach: false };

/** xAPI keeps hundredths of a second. */
const durationOf = (durationMs: number): string =>
  `PT${Number((Math.max(0, durationMs) / 1000).toFixed(2))}S`;

/** What the work waited for before `start`. A wrapper's wait is told by the first task within it. */
function waitOf(step: StepRecord, start: RunEvent): Values {
  const waiter =
    [...outwardsFrom(step)].find((outer) => outer.needs.length > 0 || outer.parent?.children[0] !== outer) ??
    step;
  const requiredBefore = placeOf(step.trace.run, step.node).action;
  const sinceMs = waitToOpen(waiter)[0]?.fromMs ?? waiter.node.openedAt;
  return {
    temporal_dependencies: prerequisitesOf(waiter).map(({ action, path, satisfiedAt = null }) => ({
      action,
      step: path,
      required_before: requiredBefore,
      satisfied_at: satisfiedAt,
    })),
    action_start: formatTime(start.at),
    wait_time_ms: Math.max(0, start.at - sinceMs),
  };
}
