import { didYouMean, failure, isWritten, type Payload, quoted, Refusal } from '#contracts';
import {
  type Catalog,
  contractFor,
  isGuarded,
  type Step,
  stepsWithin,
  type TaskStep,
  versionServed,
} from '#definitions';
import type { CommandOf } from '../commands.js';
import { leafOf } from '../leaves/index.js';
import { breachOfSchema } from '../leaves/task-contract.js';
import { breachOfBrief } from '../leaves/task-result.js';
import type { Context } from '../machine.js';
import { isHeldOut } from '../patterns/verify.js';
import { refusalOfMask } from '../privacy/commands.js';
import { deny, isUnderApproval, refusalOfSubmitter } from './authority.js';
import type { Change } from './events.js';
import { refusalIfClosed } from './freeze.js';
import { type Node, SKIPPED } from './node.js';
import { isWithin, parentPath, ROOT } from './path.js';
import { topStep, topSteps, unknownAgent } from './plan.js';
import type { Recorder } from './recorder.js';
import { lineageOf, nodeAt, openNodes, parentOf, pathOfStep, type Run, willVerify } from './run.js';
import type { Tree } from './tree.js';

type TakeOver = CommandOf<'take-over'>;

const MAX_CHANGES = 100;
const SEATED = new Set<Step['kind'] | undefined>(['vote', 'crew']);
const TAKEN_OVER = 'A person took it over.';
const NOT_SKIPPABLE = 'Only a step of a workflow or of a loop can be skipped.';

const invalid = (message: string): Refusal => new Refusal('invalid-request', message);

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
  const refusal = refusalOf(recorder, target, command);
  if (refusal) return refusal;

  const actual = command.action === 'edit' ? target.input : heldOutput(run, target);
  tree.cancelChildren(target, TAKEN_OVER);
  leafOf(target.step)?.abandon?.(recorder, target, TAKEN_OVER);
  if (!outcomeOf(command)) setRequestsAside(recorder, target);
  record(recorder, target.path, command, actual);
  recorder.record('step-held', target.path, outcomeOf(command) ?? {});
  return undefined;
}

export function heldOutput(run: Run, node: Node): Payload | undefined {
  const task = soleTaskWithin(run, node);
  return node.held?.output ?? (task instanceof Refusal ? undefined : task.held?.output);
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

function takeOverPending(recorder: Recorder, path: string, command: TakeOver): Refusal | undefined {
  const { root } = recorder.run.plan.workflow(recorder.run.name);
  const step = topStep(root, path);
  if (!step)
    return new Refusal(
      'not-found',
      `The run has no step ${quoted(path)}.${didYouMean(
        path,
        topSteps(root).map(({ name }) => name),
      )}`,
    );
  const outcome = outcomeOf(command);
  if (!outcome)
    return invalid(
      `The step ${command.step} has not opened yet, so it can only be skipped or given an output.`,
    );
  const refusal =
    refusalOfPerson(recorder, recorder.run.nodes.get(ROOT), step) ??
    (outcome.output
      ? breachOfSupplied(recorder.context, step, outcome.output)
      : path === ROOT && invalid(NOT_SKIPPABLE));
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

/** What a person gives in an agent's place is held to the agent's contract and brief. */
export function refusalOfOutput(
  context: Pick<Context, 'policy'>,
  node: Node,
  output: Payload,
): Refusal | undefined {
  if (node.step.kind === 'round')
    return invalid("A round's output is its tasks' results. Name one of those.");
  const breach = breachOfBrief(node, output);
  return breach ? new Refusal('invalid-input', breach.message) : breachOfSupplied(context, node.step, output);
}

function breachOfSupplied(
  { policy }: Pick<Context, 'policy'>,
  step: Step,
  output: Payload,
): Refusal | undefined {
  if (step.kind === 'recover' || step.kind === 'critical' || step.kind === 'verify')
    return breachOfSupplied({ policy }, step.body, output);
  if (stepsWithin(step).some(isGuarded))
    return new Refusal(
      'forbidden',
      'A review with assignees or a quorum gets its output only from their decision.',
    );
  if (step.kind !== 'task' && step.kind !== 'route') return undefined;
  const breach = breachOfSchema(
    contractFor(policy.catalog, step.kind === 'task' ? step.agent : '', step.contract),
    'output',
    output,
  );
  return breach && new Refusal('invalid-input', breach.message);
}

/** A takeover is no way around a review. `node` is the step's own, or the root's for a step that has not opened. */
function refusalOfPerson(recorder: Recorder, node: Node | undefined, step: Step): Refusal | undefined {
  const { run, context } = recorder;
  const isCritical = isUnderApproval(run, node) || run.plan.reachesCritical(step);
  const refusal = isCritical ? refusalOfSubmitter(run, context.actor) : undefined;
  if (refusal) {
    const denial = { action: 'review', by: context.actor ?? '', target: step.name } as const;
    return node ? deny(recorder, node, denial, refusal) : refusal;
  }
  return step.kind === 'review' ? invalid('A review is decided, and not taken over.') : undefined;
}

export const isSkippable = (run: Run, node: Node): boolean => parentOf(run, node)?.step.kind === 'graph';

export const isCriticalWork = (run: Run, node: Node): boolean =>
  [...lineageOf(run, node)].some(({ step }) => step.kind === 'critical');

function refusalOf(recorder: Recorder, node: Node, command: TakeOver): Refusal | undefined {
  const { run, context } = recorder;
  const refusal = refusalOfPerson(recorder, node, node.step);
  if (refusal) return refusal;
  if (command.action === 'skip' && !isSkippable(run, node)) return invalid(NOT_SKIPPABLE);
  if (command.action === 'supply') return refusalOfOutput(context, node, command.output);
  if (node.step.kind !== 'task') return undefined;
  const { catalog } = context.policy;
  if (command.action === 'edit') {
    if (isCriticalWork(run, node))
      return new Refusal(
        'forbidden',
        "This critical step's input is what its reviewers approved, and can't be edited.",
      );
    const breach = breachOfSchema(
      contractFor(catalog, node.step.agent, node.step.contract),
      'input',
      command.input,
    );
    return breach && new Refusal('invalid-input', breach.message);
  }
  return command.action === 'reassign'
    ? refusalOfAgent(run, catalog, node, node.step, command.agent)
    : undefined;
}

export function refusalOfAgent(
  run: Run,
  catalog: Catalog,
  node: Node,
  step: TaskStep,
  agent: string,
): Refusal | undefined {
  const held = contractFor(catalog, step.agent, step.contract);
  if (!catalog.Agent.has(agent)) return unknownAgent(catalog, agent);
  if (held && !versionServed(catalog, agent, held.name))
    return invalid(`${agent} does not serve ${held.name}.`);
  if (isHeldOut(node.path) || SEATED.has(parentOf(run, node)?.step.kind))
    return invalid(
      'A voter, a verifier or a member of a crew acts in its own name, so no other can take its place.',
    );
  if (node.boards)
    return invalid("A task that has read its agent's mail or thread can't go to another agent.");
  return willVerify(run, node, agent)
    ? invalid(`${agent} will verify this work, so it can have no part in it.`)
    : undefined;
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
