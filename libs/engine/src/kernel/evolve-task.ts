import type { Usage } from '#contracts';
import { evolveRecords } from '../notes/records.js';
import { latestUsage, regrown, tokensOf } from './budget.js';
import type { EventOf, RunEvent } from './events.js';
import type { Attempt, AttemptEnd, Carried, Node, TaskProgress } from './node.js';
import { present } from './present.js';
import { countsAgainstRun, currentAttempt, lineageOf, type Run } from './run.js';
import { pushed } from './table.js';

const UNTRIED: TaskProgress = {
  latest: 0,
  spent: 0,
  returns: 0,
  hasFailed: false,
  isCounted: false,
  isBetweenTurns: false,
  hasBegun: false,
  interrupts: 0,
  staleResults: 0,
  breaches: [],
  calls: undefined,
  carried: {},
};

const openAttempt = (run: Run, node: Node): Attempt =>
  present(currentAttempt(run, node), `open attempt at "${node.path}"`);

function carry(node: Node, more: Carried): void {
  const task = node.task ?? UNTRIED;
  node.task = { ...task, carried: Object.assign({}, task.carried, more) };
}

/** Applies an event about a task, and ignores any other. */
export function evolveTask(run: Run, node: Node, event: RunEvent): void {
  const task = node.task ?? UNTRIED;
  const { at } = event;
  switch (event.type) {
    case 'task-queued':
      run.queued.set(node.path, true);
      break;
    case 'task-scheduled': {
      const isCounted = task.isCounted || countsAgainstRun(run, node);
      if (isCounted && !task.isCounted) run.tasksInFlight += 1;
      run.queued.delete(node.path);
      run.attempts.set(event.seq, newAttempt(event, task, task.hasBegun || node.generation > 0));
      node.task = { ...task, latest: event.seq, isCounted };
      node.dueAt = undefined;
      break;
    }
    case 'task-acked':
    case 'task-dispatched': {
      const attempt = openAttempt(run, node);
      attempt.beganAt = at;
      attempt.ack = event.type === 'task-acked' ? event.data : undefined;
      if (!task.hasBegun) node.task = { ...task, hasBegun: true };
      node.dueAt = at + attempt.terms.timeoutMs;
      run.hasBegun = true;
      break;
    }
    case 'task-spent':
      spend(run, node, openAttempt(run, node), event.data.usage);
      openAttempt(run, node).spentAt = at;
      break;
    case 'clock-skew-detected':
      openAttempt(run, node).isSkewed = true;
      node.skewMs = event.data.aheadMs;
      run.hasSkew = true;
      break;
    case 'handoff-refused':
      openAttempt(run, node).refusedHandoffs += 1;
      break;
    case 'task-completed':
      end(
        run,
        node,
        { at, outcome: 'completed', declaration: event.data.declaration, worldModel: event.data.worldModel },
        event.data.usage,
      );
      node.task = counted(task);
      node.validUntil = event.data.validUntilMs ?? Infinity;
      run.hasExpiringResults ||= node.validUntil !== Infinity;
      break;
    case 'access-denied':
      if (event.data.action === 'answer') openAttempt(run, node).wasImpersonated = true;
      break;
    case 'task-handed-off':
      end(run, node, { at, outcome: 'handed-off', worldModel: event.data.worldModel }, event.data.usage);
      node.task = counted(task);
      node.handedOffTo = event.data.to;
      break;
    case 'task-failed': {
      const { error, hash, isRejected, usage, retryAtMs, feedback, declaration } = event.data;
      end(run, node, { at, outcome: isRejected ? 'rejected' : 'failed', error, hash, declaration }, usage);
      node.task = {
        ...counted(task),
        hasFailed: true,
        breaches: feedback ? [...task.breaches, error.message] : task.breaches,
      };
      if (feedback) carry(node, { feedback });
      node.dueAt = retryAtMs;
      break;
    }
    case 'task-returned':
      end(
        run,
        node,
        { at, outcome: 'returned', error: event.data.error, worldModel: event.data.worldModel },
        event.data.usage,
      );
      node.task = {
        ...task,
        returns: task.returns + 1,
        hasFailed: false,
        staleResults: task.staleResults + (event.data.worldModel ? 1 : 0),
      };
      node.dueAt = event.data.retryAtMs;
      break;
    case 'task-canceled':
      if (openAttempt(run, node).beganAt !== undefined) node.task = counted(task);
      end(run, node, { at, outcome: 'canceled' });
      break;
    default:
      evolveTurns(run, node, task, event);
  }
}

function evolveTurns(run: Run, node: Node, task: TaskProgress, event: RunEvent): void {
  const { saved, answers, instructions } = task.carried;
  switch (event.type) {
    case 'task-checkpointed':
      carry(node, { saved: pushed(saved, event.data) });
      break;
    case 'task-suspended':
      end(run, node, { at: event.at, outcome: 'suspended', requests: event.data.requests }, event.data.usage);
      pause(run, node, task);
      break;
    case 'task-interrupted':
      if (currentAttempt(run, node))
        end(run, node, { at: event.at, outcome: 'interrupted', error: event.data.error });
      pause(run, node, { ...task, interrupts: task.interrupts + 1 });
      break;
    case 'request-answered':
      carry(node, { answers: pushed(answers, event.data) });
      break;
    case 'task-authorized':
      carry(node, { approvals: [...(task.carried.approvals ?? []), event.data] });
      break;
    case 'task-instructed':
      carry(node, { instructions: pushed(instructions, event.data.instructions) });
      break;
    case 'task-gathering': {
      const { thread, request } = node.opening;
      if (thread !== undefined && request !== undefined && !node.boards && node.step.kind === 'task')
        run.ownThreads = pushed(run.ownThreads, { agent: node.step.agent, thread });
      node.boards = { request: event.seq, cursors: node.boards?.cursors };
      run.addressed.set(node.openedSeq, node.path);
      break;
    }
    case 'task-gathered':
      node.boards = { request: undefined, cursors: event.data.cursors };
      carry(node, { gathered: event.data.briefing });
      break;
    case 'note-added':
    case 'tool-called':
    case 'trace-read':
      evolveRecords(node, openAttempt(run, node), event);
      break;
    case 'task-called':
      node.task = { ...task, calls: pushed(task.calls, event.data) };
      break;
    default:
  }
}

const counted = (task: TaskProgress): TaskProgress => ({
  ...task,
  spent: task.spent + 1,
  hasBegun: true,
  isBetweenTurns: false,
});

/** It gives up its place in the run's concurrency too, or parents could keep all their subtasks from starting. */
function pause(run: Run, node: Node, task: TaskProgress): void {
  if (task.isCounted) run.tasksInFlight -= 1;
  node.task = { ...task, isCounted: false, isBetweenTurns: true, hasBegun: true, hasFailed: false };
  node.dueAt = undefined;
}

function newAttempt(
  event: EventOf<'task-scheduled'>,
  { carried }: TaskProgress,
  isRestart: boolean,
): Attempt {
  return {
    seq: event.seq,
    path: event.node,
    hlc: event.hlc,
    scheduledAt: event.at,
    terms: event.data,
    carried,
    isRestart,
    beganAt: undefined,
    ack: undefined,
    usage: undefined,
    spentAt: 0,
    isSkewed: false,
    refusedHandoffs: 0,
    wasImpersonated: false,
    end: undefined,
  };
}

function end(run: Run, node: Node, ending: AttemptEnd, usage?: Usage): void {
  const attempt = openAttempt(run, node);
  attempt.end = ending;
  // A task can stay open after its result, for a review, and the timeout must not then start it again.
  node.dueAt = undefined;
  if (usage) spend(run, node, attempt, usage);
  if (ending.outcome !== 'returned') run.hasBegun = true;
}

export function spend(run: Run, node: Node, spender: { usage: Usage | undefined }, reported: Usage): void {
  const usage = latestUsage(spender.usage, reported);
  const tokens = tokensOf(usage) - tokensOf(spender.usage);
  for (const outer of lineageOf(run, node)) outer.tokens += tokens;
  run.usage = regrown(run.usage, spender.usage, usage);
  spender.usage = usage;
}
