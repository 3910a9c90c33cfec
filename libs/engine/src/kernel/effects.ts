import { stampCounter, stampMs } from '#clock';
import { type Call, type Effect, needsPerson, PRIORITY } from '#contracts';
import { pushEffects } from '../a2a/correspondence.js';
import { blobEffects } from '../blobs/run-blobs.js';
import { hasNews } from '../deviations/run-deviations.js';
import { INDEX, reviewId } from '../logs.js';
import { turnEndedBy } from '../notes/retrospective.js';
import { lastWork } from '../patterns/verify.js';
import { hasRoutingNews } from '../routes/run-routing.js';
import { summaryOf } from '../views/run-view.js';
import { tokensOf } from './budget.js';
import { viewOf } from './evaluation.js';
import type { RunEvent } from './events.js';
import { changesFreeze } from './freeze.js';
import type { Attempt, Node } from './node.js';
import { present } from './present.js';
import { latestAttempt, nodeAt, type Run, runDeadline } from './run.js';
import { openIndexesOf } from './submit.js';

/** The keys of a run's messages. A bare number is an attempt that its gate has let out. */
export const OUTBOX = {
  task: (attempt: number) => `task:${attempt}`,
  startChild: (node: number) => `start:${node}`,
  cancelChild: (node: number) => `cancel:${node}`,
  starveChild: (node: number) => `starve:${node}`,
  gather: (node: number, request: number) => `gather:${node}:${request}`,
  handIn: (node: number) => `hand-in:${node}`,
  reload: (seq: number) => `reload:${seq}`,
  driftWebhook: (seq: number, webhook: string) => `drift-detected:${seq}:${webhook}`,
  deviations: (seq: number) => `deviations:${seq}`,
  routing: (seq: number) => `routing:${seq}`,
  liftFreeze: 'lift-freeze:0',
  archiveThreads: 'archive-threads:0',
  report: (seq: number) => `report:${seq}`,
  failure: (seq: number) => `failure:${seq}`,
  retrospective: (attempt: number) => `retrospective:${attempt}`,
  reviewWebhook: (node: number, webhook: string) => `review-opened:${node}:${webhook}`,
  reminderWebhook: (node: number, webhook: string, seq: number) =>
    `review-reminder:${node}:${webhook}:${seq}`,
  watchWebhook: (seq: number, webhook: string) => `watch-tripped:${seq}:${webhook}`,
  closeWebhook: (webhook: string) => `run-closed:0:${webhook}`,
};

const send = (key: string): Effect => ({ type: 'send', key });
const wake = (atMs: number | undefined): Effect[] =>
  atMs === undefined || atMs === Infinity ? [] : [{ type: 'wake', atMs }];

/** Orders runs by creation, within one millisecond too. */
const SCORES_PER_MS = 1024;
export const creationScore = (createdAtMs: number, counter = SCORES_PER_MS - 1): number =>
  createdAtMs * SCORES_PER_MS + Math.min(counter, SCORES_PER_MS - 1);

export const creationScoreOf = ({ submitted: { hlc } }: Run): number =>
  creationScore(stampMs(hlc), stampCounter(hlc));

export function indexing(run: Run, index: string): Effect {
  return { type: 'index', index, member: run.id, score: creationScoreOf(run) };
}

export const a2aIndexing = ({ id, stateAt }: Run): Effect => ({
  type: 'index',
  index: INDEX.a2a,
  member: id,
  score: stateAt,
});

export const summarising = (run: Run): Effect => ({
  type: 'summarise',
  summary: JSON.stringify(summaryOf(run)),
});

export function reviewIndexing(run: Run, node: Node): Effect {
  return {
    type: 'index',
    index: INDEX.reviews,
    member: reviewId(run.id, node.openedSeq),
    score: node.openedAt,
  };
}

const reviewUnindexing = (run: Run, node: Node): Effect => ({
  type: 'unindex',
  index: INDEX.reviews,
  member: reviewId(run.id, node.openedSeq),
});

export function enqueuing({ seq, terms }: Attempt): Effect {
  const { agent, fairnessKey = '', priority = PRIORITY.default, isRetry = false } = terms;
  return { type: 'enqueue', agent, key: String(seq), fairnessKey, priority, isRetry };
}

export function beginning({ seq, terms: { agent, fairnessKey = '' } }: Attempt): Effect {
  return { type: 'begin', agent, key: String(seq), fairnessKey };
}

const FREEZING = new Set<RunEvent['type']>(['run-frozen', 'run-resumed', 'task-frozen', 'task-resumed']);

const CLOSING = new Set<RunEvent['type']>(['step-closed', 'run-closed']);

/** A lifted freeze finds its runs by this index. */
export function freezeListing(run: Run): Effect[] {
  const isListed = !run.closed && (run.freeze !== undefined || run.frozenTasks > 0);
  return [
    isListed ? indexing(run, INDEX.frozen) : { type: 'unindex', index: INDEX.frozen, member: run.id },
    summarising(run),
  ];
}

/** A run's closing, and any event after it, is news to the archive. */
export function effectsOf(run: Run, event: RunEvent): Effect[] {
  const effects = effectsInStore(run, event);
  return run.closed ? [...effects, indexing(run, INDEX.unarchived)] : effects;
}

function effectsInStore(run: Run, event: RunEvent): Effect[] {
  if (event.type === 'run-revealed') return [];
  if (event.type === 'push-registered' || event.type === 'push-removed') return pushEffects(run, event);
  const toBlobs = run.blobs && blobEffects(run.blobs, event);
  if (event.type === 'run-erased') return [summarising(run), ...(toBlobs ?? [])];
  const effects = toBlobs ? toBlobs.concat(ownEffects(run, event)) : ownEffects(run, event);
  if (hasNews(run, event)) effects.push(send(OUTBOX.deviations(event.seq)));
  const ended = turnEndedBy(run, event);
  if (ended) effects.push(send(OUTBOX.retrospective(ended.seq)));
  if (hasRoutingNews(run, event)) effects.push(send(OUTBOX.routing(event.seq)));
  const { state, previousState } = run;
  const hasSpent = run.terms.budget !== undefined && 'usage' in event.data && event.data.usage !== undefined;
  const concernsOrigin = needsPerson(state) !== needsPerson(previousState) || changesFreeze(event);
  if (run.terms.origin && (run.closed ?? (run.terms.ancestors && (hasSpent || concernsOrigin)))) {
    effects.push(send(OUTBOX.report(event.seq)));
  }
  if (FREEZING.has(event.type) || (run.wasFrozen && CLOSING.has(event.type)))
    effects.push(...freezeListing(run));
  if (state === previousState) return effects;
  if (previousState) effects.push({ type: 'unindex', index: INDEX.inState(previousState), member: run.id });
  if (needsPerson(previousState) && !run.closed) effects.push(...wake(runDeadline(run)));
  effects.push(indexing(run, INDEX.inState(state)), summarising(run));
  if (run.terms.contextId !== undefined) effects.push(a2aIndexing(run));
  if (run.correspondence) effects.push(...pushEffects(run, event));
  return effects;
}

function ownEffects(run: Run, event: RunEvent): Effect[] {
  const node = (): Node => nodeAt(run, event.node);
  // A shadow must not open a breaker, which would hold real work back.
  const isJudged = run.terms.shadowOf === undefined;
  const attempt = (): Attempt => present(latestAttempt(run, node()), `attempt at "${event.node}"`);
  switch (event.type) {
    case 'run-submitted':
      return [INDEX.runs, ...openIndexesOf(run.terms)].map((index) => indexing(run, index));
    case 'run-closed':
      return [
        ...openIndexesOf(run.terms).map((index): Effect => ({ type: 'unindex', index, member: run.id })),
        { type: 'index', index: INDEX.closed, member: run.id, score: event.at },
        { type: 'reset-timer' },
        ...closing(run, run.nodes.get(event.node)),
        ...(run.freeze ? [send(OUTBOX.liftFreeze)] : []),
        ...(run.ownThreads ? [send(OUTBOX.archiveThreads)] : []),
        ...(event.data.webhooks ?? []).map((webhook) => send(OUTBOX.closeWebhook(webhook))),
      ];
    case 'step-opened':
      return wake(event.data.expiresAtMs);
    case 'step-closed':
      return closing(run, node());
    case 'task-gathering':
      return [send(OUTBOX.gather(node().openedSeq, event.seq))];
    case 'task-scheduled':
      return [enqueuing(attempt())];
    case 'task-dispatched':
      return [beginning(attempt()), send(OUTBOX.task(attempt().seq)), ...wake(node().dueAt)];
    case 'task-acked': {
      const { seq, terms } = attempt();
      const lease: Effect = { type: 'renew-lease', key: String(seq), untilMs: event.at + terms.leaseMs };
      return [beginning(attempt()), lease, ...wake(node().dueAt)];
    }
    case 'task-completed':
    case 'task-handed-off':
    case 'task-suspended':
      return [releasing(attempt(), isJudged ? 'success' : undefined)];
    case 'task-failed':
      return [releasing(attempt(), isJudged ? event.data.blame : undefined), ...wake(event.data.retryAtMs)];
    case 'task-returned': {
      const { holdUntilMs: untilMs, retryAtMs } = event.data;
      const hold: Effect[] =
        untilMs === undefined ? [] : [{ type: 'hold-gate', agent: attempt().terms.agent, untilMs }];
      return [releasing(attempt()), ...hold, ...wake(retryAtMs)];
    }
    case 'task-canceled':
      return [releasing(attempt())];
    case 'task-interrupted':
      return attempt().end?.outcome === 'interrupted' ? [releasing(attempt())] : [];
    case 'failure-recorded':
      return event.data.isReported ? [send(OUTBOX.failure(event.seq))] : [];
    case 'drift-detected':
      return (event.data.webhooks ?? []).map((webhook) => send(OUTBOX.driftWebhook(event.seq, webhook)));
    case 'watch-tripped':
      return (event.data.webhooks ?? []).map((webhook) => send(OUTBOX.watchWebhook(event.seq, webhook)));
    case 'reload-wanted':
      return [send(OUTBOX.reload(event.seq))];
    case 'timer-set':
      return wake(event.data.dueAtMs);
    case 'review-opened': {
      const webhooks = (event.data.webhooks ?? []).map((name) =>
        send(OUTBOX.reviewWebhook(node().openedSeq, name)),
      );
      return [reviewIndexing(run, node()), ...webhooks, ...wake(event.data.remindAtMs)];
    }
    // A reminder comes of a tick, which sets the timer anew.
    case 'review-reminder':
      return (event.data.webhooks ?? []).map((name) =>
        send(OUTBOX.reminderWebhook(node().openedSeq, name, event.seq)),
      );
    // In a frozen run it closes only later.
    case 'review-decided':
      return [reviewUnindexing(run, node())];
    case 'child-started':
      return [send(OUTBOX.startChild(node().openedSeq))];
    case 'child-canceled':
      return [{ type: 'halt', log: event.data.run }, send(OUTBOX.cancelChild(node().openedSeq))];
    default:
      return [];
  }
}

function closing(run: Run, node: Node | undefined): Effect[] {
  const work = node?.step.kind === 'verify' && node.outcome?.output ? lastWork(viewOf(run, node)) : undefined;
  if (work?.boards) return [send(`${OUTBOX.handIn(work.openedSeq)}:verified`)];
  if (node?.boards) return [send(OUTBOX.handIn(node.openedSeq))];
  return node?.review ? [reviewUnindexing(run, node)] : [];
}

function releasing(attempt: Attempt, outcome?: Call['outcome']): Effect {
  const { seq, terms, usage, end } = attempt;
  // With no ack to go by, the attempt is taken to have begun as it ended.
  const call = outcome && { outcome, beganAtMs: attempt.beganAt ?? end?.at ?? 0, code: end?.error?.code };
  return { type: 'release', agent: terms.agent, key: String(seq), tokens: tokensOf(usage), call };
}
