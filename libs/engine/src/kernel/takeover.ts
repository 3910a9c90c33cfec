import { didYouMean, failure, isWritten, type Payload, quoted, Refusal } from '#contracts';
import type { CommandOf } from '../commands.js';
import { leafOf } from '../leaves/index.js';
import { isHeldOut } from '../patterns/verify.js';
import { refusalOfMask } from '../privacy/commands.js';
import type { Change } from './events.js';
import { type Node, SKIPPED } from './node.js';
import { isWithin, parentPath, ROOT } from './path.js';
import { topStep, topSteps } from './plan.js';
import type { Recorder } from './recorder.js';
import { nodeAt, openNodes, pathOfStep, refusalIfClosed, type Run } from './run.js';
import { invalid, refusalBeforeOpening, refusalOfChange, type TakeOver } from './takeover-rules.js';
import type { Tree } from './tree.js';

const MAX_CHANGES = 100;
const TAKEN_OVER = 'A person took it over.';
/** Changes one step of a frozen run. The change is held with all else, and takes effect when the run resumes. */
export function takeOver(tree: Tree, command: TakeOver): Refusal | undefined {
  const { recorder } = tree;
  const { run } = recorder;
  if (run.closed) return refusalIfClosed(run);
  if (!run.freeze) return new Refusal('not-frozen', `Freeze the run ${run.id} before taking it over.`);
  if ((run.takeover?.changes.length ?? 0) >= MAX_CHANGES)
    return new Refusal('limit-exceeded', `A takeover makes at most ${MAX_CHANGES} changes.`);
  const given = givenIn(command);
  const masked = given && refusalOfMask(run, given);
  if (masked) return masked;
  const path = pathOfStep(run, command.step);
  const node = run.nodes.get(path);
  if (!node) return takeOverPending(recorder, path, command);
  if (node.outcome)
    return new Refusal(
      'step-closed',
      `The step ${quoted(command.step)} has closed, and others may have built on it. Rewind the run to it.`,
    );
  const target = command.action === 'supply' || command.action === 'skip' ? node : soleTaskWithin(run, node);
  if (target instanceof Refusal) return target;
  const refusal = refusalOfChange(recorder, target, command);
  if (refusal) return refusal;

  const actual = command.action === 'edit' ? target.input : heldOutput(run, target);
  tree.cancelChildren(target, TAKEN_OVER);
  leafOf(target.step)?.abandon?.(recorder, target, TAKEN_OVER);
  if (!outcomeOf(command)) setRequestsAside(recorder, target);
  record(recorder, target.path, command, actual);
  recorder.record('step-held', target.path, outcomeOf(command) ?? {});
  return undefined;
}

/** A verdict is not the output of the step around it, whose path would not mask it. */
export function heldOutput(run: Run, node: Node): Payload | undefined {
  const task = soleTaskWithin(run, node);
  return (
    node.held?.output ?? (task instanceof Refusal || isHeldOut(task.path) ? undefined : task.held?.output)
  );
}

/** The task begins anew, and it or Muster may ask again under the same keys. */
function setRequestsAside(recorder: Recorder, task: Node): void {
  if (task.opened === 0) return;
  const because = failure('canceled', TAKEN_OVER);
  const isAsked = ({ opening }: Node): boolean => (opening.request ?? opening.asking) !== undefined;
  const isRequest = (path: string): boolean =>
    path !== task.path &&
    parentPath(path) === task.path &&
    !/~\d+$/.test(path) &&
    isAsked(nodeAt(recorder.run, path));
  for (const path of [...recorder.run.nodes.keys()].filter(isRequest))
    recorder.record('step-superseded', path, { because });
}

const outcomeOf = (command: TakeOver) =>
  command.action === 'supply'
    ? ({ state: 'completed', output: command.output } as const)
    : command.action === 'skip'
      ? SKIPPED
      : undefined;

const givenIn = (command: TakeOver): Payload | undefined =>
  command.action === 'supply' ? command.output : command.action === 'edit' ? command.input : undefined;

function record(recorder: Recorder, path: string, command: TakeOver, actual: Payload | undefined): void {
  const expected = givenIn(command);
  const change: Change = {
    path,
    action: command.action,
    actual,
    expected: expected && recorder.admit(expected),
    agent: command.action === 'reassign' ? command.agent : undefined,
  };
  recorder.record('step-taken-over', recorder.run.nodes.get(path) ? path : ROOT, change);
}

export function noSuchStep(run: Run, path: string): Refusal {
  const { agent } = run.terms;
  const names = agent ? [agent] : topSteps(run.plan.workflow(run.name).root).map(({ name }) => name);
  return new Refusal('not-found', `The run has no step ${quoted(path)}.${didYouMean(path, names)}`);
}

function takeOverPending(recorder: Recorder, path: string, command: TakeOver): Refusal | undefined {
  const { root } = recorder.run.plan.workflow(recorder.run.name);
  const step = topStep(root, path);
  if (!step) return noSuchStep(recorder.run, path);
  const outcome = outcomeOf(command);
  if (!outcome)
    return invalid(
      `The step ${command.step} has not opened yet, so it can only be skipped or given an output.`,
    );
  const refusal = refusalBeforeOpening(recorder, path, step, outcome.output);
  if (refusal) return refusal;
  record(recorder, path, command, undefined);
  recorder.record('result-kept', ROOT, { path, ...outcome, isSupplied: true });
  return undefined;
}

/** A person names the step, and needn't know what wraps its task. */
export function soleTaskWithin(run: Run, node: Node): Node | Refusal {
  if (node.step.kind === 'task') return node;
  const tasks = openNodes(run).filter(
    ({ step, path, opening }) =>
      step.kind === 'task' && isWithin(path, node.path) && opening.request === undefined,
  );
  const [task, another] = tasks;
  if (task && !another) return task;
  const paths = tasks
    .slice(0, 5)
    .map(({ path }) => path)
    .join(', ');
  return invalid(
    task ? `The step has several open tasks. Name one, such as: ${paths}.` : 'The step has no open task.',
  );
}

export function compareTakeover({ recorder }: Tree): Refusal | undefined {
  if (!recorder.run.takeover) return new Refusal('not-found', 'The run has no open takeover.');
  if (!recorder.run.takeover.isCompared) recorder.record('takeover-compared', ROOT, {});
  return undefined;
}

/** With no takeover open there is nothing to close. */
export function closeTakeover(
  { recorder }: Tree,
  { reason }: CommandOf<'close-takeover'>,
): Refusal | undefined {
  const { takeover, closed } = recorder.run;
  if (!isWritten(reason))
    return new Refusal('reason-required', 'A reason is required to close a takeover, or to resume.');
  if (!takeover || closed) return undefined;
  if (!takeover.isCompared)
    return new Refusal(
      'comparison-required',
      'Compare what was expected with what was actual, after the last change, before closing the takeover.',
    );
  recorder.record('takeover-closed', ROOT, { reason });
  // The takeover may have been all that still held the run.
  recorder.effects.push({ type: 'wake', atMs: recorder.context.now });
  return undefined;
}
