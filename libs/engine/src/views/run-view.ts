import {
  type AttemptView,
  formatTime,
  type RunSummary,
  type RunView,
  type StepState,
  type StepView,
  type TaskView,
} from '#contracts';
import { authorityIn } from '../kernel/authority.js';
import {
  asksForGrant,
  type Attempt,
  currentAttempt,
  type Node,
  nodeAt,
  ROOT,
  type Run,
} from '../kernel/run.js';
import { attemptId, SCHEDULE_PREFIX } from '../logs.js';
import { isHeldOut } from '../patterns/verify.js';
import { HELD_OUT_ERROR } from './event-view.js';

const timeOf = (epochMs: number | undefined): string | undefined =>
  epochMs === undefined ? undefined : formatTime(epochMs);

export function summaryOf(run: Run): RunSummary {
  const { workflow, agent, fairnessKey, ancestors, origin } = run.terms;
  return {
    id: run.id,
    workflow,
    agent,
    state: run.state,
    createdAt: formatTime(run.submitted.at),
    closedAt: timeOf(run.closed?.at),
    fairnessKey,
    parent: ancestors?.at(-1),
    schedule: origin?.log.startsWith(SCHEDULE_PREFIX) ? origin.log.slice(SCHEDULE_PREFIX.length) : undefined,
    frozen: run.freeze && !run.closed ? true : undefined,
    rewindOf: run.terms.rewindOf?.run,
    errorCode: run.closed?.data.error?.code,
  };
}

export function runView(run: Run): RunView {
  const { errorCode, ...summary } = summaryOf(run);
  return {
    ...summary,
    input: run.terms.input.value,
    output: run.closed?.data.output?.value,
    error: run.closed?.data.error,
    startAt: timeOf(run.terms.startAtMs),
    expiresAt: run.closed || run.pauses > 0 ? undefined : formatTime(run.expiresAt),
    usage: run.usage,
    budget: run.budget,
    steps: stepViews(run),
  };
}

function stepViews(run: Run): Record<string, StepView> {
  const { root } = run.plan.workflow(run.name);
  const isGraph = root.kind === 'graph';
  const topOf = (path: string): string => (isGraph ? (path.split(/[/~]/, 1)[0] ?? ROOT) : ROOT);
  const attempts = new Map<string, number>();
  const needingPerson = new Map<string, StepState>();
  for (const path of run.nodes.keys()) {
    const node = nodeAt(run, path);
    if (node.task) attempts.set(topOf(path), (attempts.get(topOf(path)) ?? 0) + attemptsOf(run, node));
    if (node.needsPerson && needingPerson.get(topOf(path)) !== 'auth-required')
      needingPerson.set(topOf(path), asksForGrant(node) ? 'auth-required' : 'input-required');
  }
  const viewAt = (path: string): StepView => {
    const node = run.nodes.get(path);
    return {
      state: needingPerson.get(path) ?? stateOf(run, node),
      attempts: attempts.get(path) ?? 0,
      output: node?.outcome?.output?.value,
      error: node?.outcome?.error,
      run: node?.child?.run,
    };
  };
  if (!isGraph) return { [root.name]: viewAt(ROOT) };
  return Object.fromEntries(root.members.map(({ step: { name } }) => [name, viewAt(name)]));
}

const isRunning = (run: Run, node: Node): boolean => currentAttempt(run, node)?.beganAt !== undefined;
const attemptsOf = (run: Run, node: Node): number =>
  (node.task?.spent ?? 0) + (node.task?.isBetweenTurns === true || isRunning(run, node) ? 1 : 0);

function stateOf(run: Run, node: Node | undefined): StepState {
  if (!node) return run.closed ? 'skipped' : 'pending';
  if (node.outcome) return node.outcome.state;
  return node.step.kind === 'task' && attemptsOf(run, node) === 0 ? 'submitted' : 'working';
}

/** Every task that has had an attempt, in the order of their first. */
export function taskViews(run: Run, namespace: string): TaskView[] {
  const tasks = new Map<string, TaskView>();
  for (const seq of run.attempts.keys()) {
    const attempt = run.attempts.get(seq);
    if (!attempt) continue;
    const { path, terms } = attempt;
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

function attemptView(
  run: Run,
  id: string,
  { path, terms, scheduledAt, beganAt, ack, end, usage }: Attempt,
): AttemptView {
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
    error: end?.error && (isHeldOut(path) ? HELD_OUT_ERROR : end.error),
    usage,
    worldModel: isHeldOut(path) ? undefined : (end?.worldModel?.value as AttemptView['worldModel']),
    declaration: isHeldOut(path) ? undefined : end?.declaration,
  };
}
