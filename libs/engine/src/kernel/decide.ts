import { type Effect, failure, Refusal } from '#contracts';
import type { SignalStep } from '#definitions';
import { correspond } from '../a2a/correspondence.js';
import type { Command, CommandOf, DecideReview, StartRun } from '../commands.js';
import { hearChild } from '../leaves/child.js';
import { decideReview, type ReviewNode } from '../leaves/review.js';
import { hearCalled, hearGathered } from '../leaves/task-boards.js';
import { interrupt } from '../leaves/task-turns.js';
import { takeSignal } from '../leaves/wait.js';
import { type Context, type Decision, misdirected, refused } from '../machine.js';
import { hearTraceRead } from '../notes/records.js';
import { keepable, recordErasure, recordReveal } from '../privacy/commands.js';
import { lensOf } from '../views/run-view.js';
import { overBudget } from './budget.js';
import { createRun } from './create-run.js';
import { expireAbove, nextDeadline, tick } from './deadlines.js';
import { forgetLease, obeyAboutAttempt, unknownAttempt } from './decide-attempt.js';
import { hearReloadBegun } from './drift.js';
import { OUTBOX } from './effects.js';
import type { RunFact, Seed } from './events.js';
import { followFreezes } from './freeze.js';
import type { Node } from './node.js';
import { ROOT } from './path.js';
import { Recorder } from './recorder.js';
import { addressedNode, openNodes, refusalIfClosed, type Run, type RunLog } from './run.js';
import { submit } from './submit.js';
import { closeTakeover, compareTakeover, takeOver } from './takeover.js';
import { Tree } from './tree.js';

export const noSuchRun = (id: string): Refusal => new Refusal('not-found', `There is no run ${id}.`);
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

function receiveDecision(tree: Tree, command: DecideReview): Refusal | undefined {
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
