import {
  type AttemptView,
  type Declaration,
  type Failure,
  formatTime,
  type RunSummary,
  type RunView,
  type StepState,
  type StepView,
  type TaskView,
} from '#contracts';
import { authorityIn, submitterOf } from '../kernel/authority.js';
import { asksForGrant, type Attempt, type Node } from '../kernel/node.js';
import { ROOT } from '../kernel/path.js';
import { attemptsOf, currentAttempt, nodeAt, type Run } from '../kernel/run.js';
import { attemptId, SCHEDULE_PREFIX } from '../logs.js';
import { retrospectiveOf } from '../notes/retrospective.js';
import { isHeldOut } from '../patterns/verify.js';
import { type Lens, UNVEILED } from '../privacy/veil.js';
import { HELD_OUT_ERROR } from './event-view.js';

const timeOf = (epochMs: number | undefined): string | undefined =>
  epochMs === undefined ? undefined : formatTime(epochMs);

export const lensOf = (run: Run): Lens => run.veil ?? UNVEILED;

export function errorOf(run: Run, lens = lensOf(run)): Failure | undefined {
  const error = run.closed?.data.error;
  return error && lens.failure(error);
}

export const summaryOf = (run: Run): RunSummary =>
  Object.assign(headingOf(run), { errorCode: run.closed?.data.error?.code });

function headingOf(run: Run): Omit<RunSummary, 'errorCode'> {
  const { workflow, agent, fairnessKey, ancestors, origin, privacy, contextId } = run.terms;
  return {
    id: run.id,
    workflow,
    agent,
    state: run.state,
    createdAt: formatTime(run.submitted.at),
    closedAt: timeOf(run.closed?.at),
    fairnessKey,
    labels: run.terms.labels,
    parent: ancestors?.at(-1),
    schedule: origin?.log.startsWith(SCHEDULE_PREFIX) ? origin.log.slice(SCHEDULE_PREFIX.length) : undefined,
    frozen: run.freeze && !run.closed ? true : undefined,
    rewindOf: run.terms.rewindOf?.run,
    a2a: contextId === undefined ? undefined : { contextId, submitter: submitterOf(run) },
    shadowOf: run.terms.shadowOf,
    sensitive: privacy && true,
    erasedAt: timeOf(run.erasedAt),
  };
}

export const runView = (run: Run): RunView => runViewThrough(lensOf(run), run);

export function runViewThrough(lens: Lens, run: Run): RunView {
  const output = run.closed?.data.output;
  return Object.assign(headingOf(run), {
    input: lens.value(run.terms.input),
    output: output && lens.value(output),
    error: errorOf(run, lens),
    startAt: timeOf(run.terms.startAtMs),
    expiresAt: run.closed || run.pauses > 0 ? undefined : formatTime(run.expiresAt),
    usage: run.usage,
    budget: run.budget,
    steps: stepViews(run, lens),
  });
}

function stepViews(run: Run, lens: Lens): Record<string, StepView> {
  const { root } = run.plan.workflow(run.name);
  const isGraph = root.kind === 'graph';
  const topOf = (path: string): string => (isGraph ? (path.split(/[/~]/, 1)[0] ?? ROOT) : ROOT);
  const attempts = new Map<string, number>();
  const needingPerson = new Map<string, StepState>();
  for (const path of run.nodes.keys()) {
    const node = nodeAt(run, path);
    if (node.task) attempts.set(topOf(path), (attempts.get(topOf(path)) ?? 0) + attemptCount(run, node));
    if (node.needsPerson && needingPerson.get(topOf(path)) !== 'auth-required')
      needingPerson.set(topOf(path), asksForGrant(node) ? 'auth-required' : 'input-required');
  }
  const viewAt = (path: string): StepView => {
    const node = run.nodes.get(path);
    const { output, error } = node?.outcome ?? {};
    return {
      state: needingPerson.get(path) ?? stateOf(run, node),
      attempts: attempts.get(path) ?? 0,
      output: output && lens.value(output),
      error: error && lens.failure(error),
      run: node?.child?.run,
    };
  };
  if (!isGraph) return { [root.name]: viewAt(ROOT) };
  return Object.fromEntries(root.members.map(({ step: { name } }) => [name, viewAt(name)]));
}

const isRunning = (run: Run, node: Node): boolean => currentAttempt(run, node)?.beganAt !== undefined;
const attemptCount = (run: Run, node: Node): number =>
  (node.task?.spent ?? 0) + (node.task?.isBetweenTurns === true || isRunning(run, node) ? 1 : 0);

function stateOf(run: Run, node: Node | undefined): StepState {
  if (!node) return run.closed ? 'skipped' : 'pending';
  if (node.outcome) return node.outcome.state;
  return node.step.kind === 'task' && attemptCount(run, node) === 0 ? 'submitted' : 'working';
}

/** Every task that has had an attempt, in the order of their first. */
export function taskViews(run: Run, namespace: string): TaskView[] {
  const tasks = new Map<string, TaskView>();
  for (const attempt of attemptsOf(run)) {
    const { seq, path, terms } = attempt;
    const node = nodeAt(run, path);
    const task = tasks.get(path) ?? {
      path,
      step: node.step.name,
      agent: terms.agent,
      state: stateOf(run, node),
      attempts: [],
    };
    task.attempts.push(attemptView(run, attemptId({ namespace, run: run.id, seq }), attempt));
    tasks.set(path, task);
  }
  return [...tasks.values()];
}

/** The attempt that the event with this `seq` scheduled. */
export function attemptViewAt(run: Run, namespace: string, seq: number): AttemptView | undefined {
  const attempt = run.attempts.get(seq);
  return attempt && attemptView(run, attemptId({ namespace, run: run.id, seq }), attempt);
}

function attemptView(run: Run, id: string, attempt: Attempt): AttemptView {
  const { path, terms, scheduledAt, beganAt, ack, end, usage } = attempt;
  const lens = lensOf(run);
  const { error, declaration, worldModel } = end ?? {};
  return {
    id,
    attempt: terms.attempt,
    contract: terms.contract,
    authority: authorityIn(run, terms.agent, terms.authority),
    scheduledAt: formatTime(scheduledAt),
    ackedAt: ack && timeOf(beganAt),
    dueAt: timeOf(beganAt === undefined ? undefined : beganAt + terms.timeoutMs),
    closedAt: timeOf(end?.at),
    instance: ack?.instance,
    build: ack?.build,
    user: ack?.user,
    receipt: { sent: terms.hash, received: ack?.hash ?? end?.hash },
    outcome: end?.outcome,
    error: error && (isHeldOut(path) ? HELD_OUT_ERROR : lens.failure(error)),
    usage,
    retrospective: retrospectiveOf(run, attempt),
    worldModel: isHeldOut(path)
      ? undefined
      : worldModel && (lens.value(worldModel) as AttemptView['worldModel']),
    declaration: isHeldOut(path) ? undefined : shownDeclaration(lens, path, declaration),
  };
}

export const shownDeclaration = (
  lens: Lens,
  path: string,
  declaration: Declaration | undefined,
): Declaration | undefined =>
  declaration &&
  (lens.field({ type: 'task-completed', node: path }, 'declaration', declaration) as Declaration);
