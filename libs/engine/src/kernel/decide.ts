import { type Effect, failure, formatDuration, Refusal } from '#contracts';
import type { SignalStep } from '#definitions';
import { correspond } from '../a2a/correspondence.js';
import type { Command, CommandOf, StartRun } from '../commands.js';
import { hearChild } from '../leaves/child.js';
import { decideReview, type ReviewNode } from '../leaves/review.js';
import { hearCalled, hearGathered } from '../leaves/task-boards.js';
import { isTokenOf } from '../leaves/task-message.js';
import { type Answer, answerReply, dispatch } from '../leaves/task-replies.js';
import { interrupt } from '../leaves/task-turns.js';
import { failAttempt, type TaskNode } from '../leaves/task.js';
import { takeSignal } from '../leaves/wait.js';
import { type Context, type Decision, misdirected, refused } from '../machine.js';
import { hearTraceRead } from '../notes/records.js';
import { keepable, recordErasure, recordReveal } from '../privacy/commands.js';
import { lensOf } from '../views/run-view.js';
import { deny, refusalOfSender } from './authority.js';
import { overBudget } from './budget.js';
import { expireAbove, nextDeadline, tick } from './deadlines.js';
import { hearReloadBegun, redoStale } from './drift.js';
import { OUTBOX } from './effects.js';
import type { RunFact, Seed } from './events.js';
import { createRun } from './evolve.js';
import { holdIfExpired } from './expiry.js';
import { followFreezes, freezeTaskIfDue, isFrozen, refusalIfClosed, takeBack } from './freeze.js';
import type { Attempt, Node } from './node.js';
import { ROOT } from './path.js';
import { Recorder } from './recorder.js';
import { addressedNode, nodeAt, openNodes, type Run, type RunLog } from './run.js';
import { submit } from './submit.js';
import { closeTakeover, compareTakeover, takeOver } from './takeover.js';
import { Tree } from './tree.js';

export const noSuchRun = (id: string): Refusal => new Refusal('not-found', `There is no run ${id}.`);
export const unknownAttempt = (): Refusal =>
  new Refusal('unknown-attempt', 'No attempt has this id and token.');

export function decideRun({ id, run }: RunLog, command: Command, context: Context): Decision<RunFact> {
  if (run) return conclude(new Recorder(run, context), [command], run);
  switch (command.type) {
    case 'start':
      return decideFirst(id, command, [{ type: 'tick' }], context);
    case 'starve':
      return decideFirst(id, command.start, [command, { type: 'tick' }], context);
    case 'cancel':
      return command.start ? decideFirst(id, command.start, [command], context) : refused(noSuchRun(id));
    case 'tick':
      return { events: [], effects: [{ type: 'reset-timer' }] };
    case 'lapse':
      return { events: [], effects: [forgetLease(command.attempt)] };
    case 'reply':
      return refused(unknownAttempt());
    default:
      return refused(noSuchRun(id));
  }
}

function decideFirst(id: string, start: StartRun, next: Command[], context: Context): Decision<RunFact> {
  const submitted = submit(start, context);
  if (submitted instanceof Refusal) return refused(submitted);
  const run = createRun(id, submitted.event);
  const decision = conclude(new Recorder(run, context, [submitted.event]), next, run, start.seeds);
  // A run that is born canceled passes no door.
  if (next[0]?.type !== 'cancel') decision.ceilings = submitted.ceilings;
  return decision;
}

function conclude(recorder: Recorder, commands: Command[], before: Run, seeds?: Seed[]): Decision<RunFact> {
  const tree = new Tree(recorder);
  const { run, events, effects } = recorder;
  for (const seed of seeds ?? []) recorder.record('result-kept', ROOT, seed);
  // What a freeze held is settled first, so that the command meets the run as it then stands.
  const wasFrozen = run.freeze !== undefined;
  const hasFollowed = followFreezes(tree);
  if (hasFollowed || tree.isEnding) tree.settle();
  if (wasFrozen && !run.freeze && commands.at(-1)?.type !== 'tick') obey(tree, { type: 'tick' });
  const refusal = commands.map((command) => obey(tree, command)).at(-1);
  if (!run.closed) tree.settle();
  if (commands.at(-1)?.type === 'tick' || hasFollowed || run.frozenTasks !== before.frozenTasks)
    effects.push({ type: 'reset-timer', atMs: nextDeadline(run) });
  if (run.usage !== before.usage || run.isStarved !== before.isStarved)
    effects.push(...starveChildren(run, before));
  return { events, refusal, effects, unhalted: recorder.unhalted, ceilings: undefined };
}

/** Children spend side by side, each within what was left when it began. So they are told when all is spent. */
function starveChildren(run: Run, before: Run): Effect[] {
  if (!overBudget(run) || overBudget(before)) return [];
  return openNodes(run)
    .filter((node) => node.child)
    .map((node) => ({ type: 'send', key: OUTBOX.starveChild(node.openedSeq) }));
}

function obey(tree: Tree, command: Command): Refusal | undefined {
  const { recorder } = tree;
  const { run } = recorder;
  switch (command.type) {
    case 'start':
      if (command.requestHash === run.terms.requestHash) return undefined;
      return new Refusal(
        'idempotency-conflict',
        `This idempotency key started the run ${run.id}, with another body.`,
      );
    case 'tick':
      if (!run.closed) tick(tree);
      return undefined;
    case 'cancel':
      if (run.terms.ancestors) recorder.effects.push({ type: 'unhalt', log: run.id });
      if (!run.closed) tree.end({ state: 'canceled', error: failure('canceled', command.reason) });
      return undefined;
    case 'quarantine':
      if (!run.closed) tree.end({ state: 'failed', error: failure('quarantined', command.message) });
      return undefined;
    case 'starve':
      if (!run.closed && !run.isStarved) recorder.record('run-starved', ROOT, {});
      return undefined;
    case 'reveal':
      return recordReveal(recorder, command);
    case 'erase':
      return recordErasure(recorder);
    case 'register-push':
    case 'remove-push':
    case 'address-answer':
      return correspond(recorder, command);
    case 'signal':
      return receiveSignal(tree, command);
    case 'decide-review':
      return receiveDecision(tree, command);
    case 'interrupt':
      return interrupt(tree, command);
    case 'follow-freeze':
      return refusalIfClosed(run);
    case 'take-over':
      return takeOver(tree, command);
    case 'compare-takeover':
      return compareTakeover(tree);
    case 'close-takeover':
      return closeTakeover(tree, command);
    case 'reload-begun':
      hearReloadBegun(tree, command.agent);
      return undefined;
    case 'gathered':
      hearGathered(tree, command);
      return undefined;
    case 'called':
      hearCalled(recorder, command);
      return undefined;
    case 'trace-read':
      return hearTraceRead(recorder, command);
    case 'run-report': {
      const node = run.nodes.get(command.node);
      if (node && !run.closed) tree.act(node, () => hearChild(recorder, node, command));
      return undefined;
    }
    case 'reply':
    case 'dispatch':
    case 'lapse':
    case 'undeliverable':
      return obeyAboutAttempt(tree, command);
    default:
      return misdirected(command, 'a run');
  }
}

type AboutAttempt = CommandOf<'reply' | 'dispatch' | 'lapse' | 'undeliverable'>;

function obeyAboutAttempt(tree: Tree, command: AboutAttempt): Refusal | undefined {
  const { recorder } = tree;
  const attempt = recorder.run.attempts.get(command.attempt);
  if (command.type === 'lapse' && (!attempt?.ack || attempt.end))
    recorder.effects.push(forgetLease(command.attempt));
  if (
    !attempt ||
    (command.type === 'reply' && !isTokenOf(recorder.run, attempt, command.reply.token ?? ''))
  ) {
    return command.type === 'reply' ? unknownAttempt() : undefined;
  }
  const node = nodeAt(recorder.run, attempt.path) as TaskNode;
  const wouldBegin =
    command.type === 'dispatch' || (command.type === 'reply' && command.reply.type === 'ack');
  recorder.cause = node.lastSeq;
  const impersonation =
    command.type === 'reply' ? refusalOfSender(recorder.context, node.step.agent, command) : undefined;
  if (command.type === 'reply' && impersonation) {
    const denial = { action: 'answer', by: command.user ?? '', target: node.step.agent } as const;
    return attempt.end || attempt.wasImpersonated
      ? impersonation
      : deny(recorder, node, denial, impersonation);
  }
  freezeTaskIfDue(recorder, node);
  if (wouldBegin && !attempt.end) expireAbove(tree, node);
  // An ack that is repeated has not had its go yet, and must not get one now.
  const isOwnAck =
    command.type === 'reply' && command.reply.type === 'ack' && command.reply.nonce === attempt.ack?.nonce;
  if (isOwnAck && !attempt.end && isFrozen(recorder.run, node)) takeBack(recorder, node, true);
  if (wouldBegin && !attempt.end && attempt.beganAt === undefined) holdIfExpired(tree, node);
  recorder.cause = node.lastSeq;
  let refusal: Refusal | undefined;
  tree.act(node, () => {
    const answer = answerAbout(recorder, node, attempt, command);
    refusal = answer.refusal;
    if (answer.open) tree.openChildren(node, answer.open);
    const { outcome, stale } = answer;
    return stale && outcome?.state === 'completed' ? redoStale(tree, node, outcome, stale) : outcome;
  });
  return refusal;
}

function answerAbout(recorder: Recorder, node: TaskNode, attempt: Attempt, command: AboutAttempt): Answer {
  switch (command.type) {
    case 'reply':
      return answerReply(recorder, node, attempt, command);
    case 'dispatch':
      return dispatch(recorder, node, attempt);
    case 'lapse': {
      const { leaseMs } = attempt.terms;
      // After trouble on the bus the agent gets a full period, since its heartbeats had no way through.
      if (attempt.end || !attempt.ack || command.calmMs < leaseMs) return {};
      const error = failure(
        'lease-lapsed',
        `No heartbeat came within the lease of ${formatDuration(leaseMs)}.`,
      );
      return { outcome: failAttempt(recorder, node, { error, blame: 'lapse' }) };
    }
    case 'undeliverable': {
      if (attempt.end || attempt.ack) return {};
      const error = failure(
        'undeliverable',
        'The broker delivered the task again and again, and no consumer took it.',
      );
      return { outcome: failAttempt(recorder, node, { error }) };
    }
  }
}

const forgetLease = (attempt: number): Effect => ({ type: 'release', agent: '', key: String(attempt) });

function receiveSignal(tree: Tree, { id, name, body }: CommandOf<'signal'>): Refusal | undefined {
  const { recorder } = tree;
  const { run } = recorder;
  const { maxRunSignals } = recorder.context.limits;
  if (run.signalIds.get(id)) return undefined;
  if (run.closed) return new Refusal('run-closed', `The run ${run.id} is ${run.state}, and takes no signal.`);
  const awaits = (node: Node): node is Node<SignalStep> =>
    node.step.kind === 'signal' && node.step.signal === name && !node.held;
  const wait = openNodes(run).find(awaits);
  if (!wait && run.signals.length >= maxRunSignals) {
    return new Refusal(
      'limit-exceeded',
      `A run keeps at most ${maxRunSignals} signals that no wait has taken.`,
    );
  }
  recorder.record('signal-received', ROOT, { id, name, body: recorder.admit(keepable(run, id, body)) });
  if (wait) tree.act(wait, () => takeSignal(recorder, wait));
  return undefined;
}

function receiveDecision(tree: Tree, command: CommandOf<'decide-review'>): Refusal | undefined {
  const { recorder } = tree;
  const node = addressedNode(recorder.run, command.review);
  if (!node?.review) return new Refusal('not-found', 'There is no such review.');
  if (!node.outcome) expireAbove(tree, node);
  if (!tree.isOpen(node)) {
    const error = node.outcome?.error && lensOf(recorder.run).failure(node.outcome.error);
    const why = node.decision ? `Its verdict was "${node.decision.verdict}".` : (error?.message ?? '');
    return new Refusal('review-closed', `The review is closed. ${why}`.trim());
  }
  recorder.cause = node.lastSeq;
  const outcome = decideReview(recorder, node as ReviewNode, command);
  if (outcome instanceof Refusal) return outcome;
  tree.act(node, () => outcome);
  return undefined;
}
